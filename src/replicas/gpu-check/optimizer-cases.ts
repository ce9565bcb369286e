// The kernels that work on the shards, beside their plain definitions.
import { cuda } from '../../backends/cuda/addon.js';
import { ArenaArray } from '../../backends/cuda/gpu-array.js';
import type { Floats } from '../../backends/native/kernels.js';
import { type FlatKernels, plainKernels, vectorKernels } from '../../optimizers/kernels.js';
import { packedMoments } from '../../optimizers/packed-moments.js';
import { RULE_NAMES, type RuleName, RULES } from '../../optimizers/rules/registry.js';
import type { ShardArrays, StateArrays } from '../../optimizers/update-rule.js';
import { compare, type Comparison, OP_TOLERANCE, STEP_TOLERANCE } from './comparison.js';
import { exactFloats } from './inputs.js';

/** More than a block of any of these kernels takes. */
const LENGTH = 4096 + 48;

/** For a rule that takes a matrix, which the arrays have room for. */
const MATRIX = { name: 'matrix', shape: [28, 148], start: { fill: 0 }, begin: 0, end: LENGTH };

const STEP = {
  tensor: MATRIX,
  gradientScale: 0.7,
  rate: 0.1,
  smoothing: 0.3,
  lookahead: 0.9,
  seed: 5,
  corrections: [0.5, 0.2],
};

/** Changes the arrays, and may return a number. */
type Pass = (kernels: FlatKernels<Floats>, arrays: StateArrays<Floats>) => number | void;

interface Outcome {
  arrays: StateArrays;
  sum: number[];
}

function onCpu(pass: Pass, given: StateArrays): Outcome {
  const arrays = structuredClone(given);
  return { arrays, sum: [pass(plainKernels as FlatKernels<Floats>, arrays) ?? 0] };
}

function onGpu(pass: Pass, given: StateArrays): Outcome {
  const held: StateArrays<ArenaArray> = {};
  try {
    for (const [name, values] of Object.entries(given)) {
      held[name] = new ArenaArray(LENGTH);
      held[name].set(values);
    }
    const sum = [pass(vectorKernels(cuda()), held) ?? 0];
    const entries = Object.entries(held).map(([name, array]) => [name, array.read()]);
    return { arrays: Object.fromEntries(entries), sum };
  } finally {
    for (const array of Object.values(held)) array.release();
  }
}

function comparePass(
  kernel: string,
  given: StateArrays,
  pass: Pass,
  tolerance = STEP_TOLERANCE,
): Comparison[] {
  const actual = onGpu(pass, given);
  const expected = onCpu(pass, given);
  return [
    ...compare(kernel, actual.arrays, expected.arrays, tolerance),
    ...compare(kernel, { sum: actual.sum }, { sum: expected.sum }, STEP_TOLERANCE),
  ];
}

function randomArrays(names: string[]): StateArrays {
  return Object.fromEntries(names.map((name, i) => [name, exactFloats(LENGTH, i + 1)]));
}

/** Positive, as sums of squares are, and far enough from zero that dividing by them loses no digits. */
function stateOf(rule: RuleName): StateArrays {
  const keys = Object.keys(RULES[rule].savedNames);
  const state: StateArrays = Object.fromEntries(
    keys.map((key, i) => [key, exactFloats(LENGTH, i + 9).map((value) => value / 4 + 0.5)]),
  );
  // Its square is taken from the squares.
  state.mean?.set(state.mean.map((value) => value / 2));
  return state;
}

function stepOf(rule: RuleName): Pass {
  const given = { 'weight-decay': 0.1, 'muon-momentum': 0.5, momentum: 0.5 };
  const { hyperparameters } = RULES[rule].configure(given);
  return (kernels, arrays) =>
    kernels.applyStep(arrays as ShardArrays<Floats>, { ...STEP, ...hyperparameters, rule });
}

/** The last bit of float32 can tip the rounding of a moment, by one step of bfloat16. */
function comparePackedAdam(common: StateArrays): Comparison[] {
  const kernel = 'adamStep with bfloat16 moments';
  const given = { ...common, momentum: new Float32Array(LENGTH) };
  packedMoments.pack(stateOf('adam'), given.momentum);
  const { momentum: actualMoments, ...actual } = onGpu(stepOf('adam'), given).arrays;
  const { momentum: expectedMoments, ...expected } = onCpu(stepOf('adam'), given).arrays;
  const { unpack } = packedMoments;
  return [
    ...compare(kernel, actual, expected, STEP_TOLERANCE),
    ...compare(kernel, unpack(actualMoments), unpack(expectedMoments), OP_TOLERANCE.bfloat16),
  ];
}

/** Muon's products round their inputs to TF32, as those of the ops do. */
const toleranceOf = (rule: RuleName): number =>
  rule === 'muon' ? OP_TOLERANCE.float32 : STEP_TOLERANCE;

/** On this thread's current stream. */
export function compareOptimizer(): Comparison[] {
  const pair = randomArrays(['target', 'source']);
  const common = randomArrays(['weights', 'gradient', 'average', 'snapshot']);
  const rules = RULE_NAMES.filter((rule) => RULES[rule].fused);
  return [
    ...comparePass('fill', pair, (_, { target }) => void target.fill(0.5)),
    ...comparePass('copy', pair, (kernels, { target, source }) => kernels.copy(target, source)),
    ...comparePass('addAndClear', pair, (kernels, { target, source }) =>
      kernels.addAndClear(target, source),
    ),
    ...comparePass('sumOfSquares', pair, (kernels, { source }) => kernels.sumOfSquares(source)),
    ...rules.flatMap((rule) =>
      comparePass(`${rule}Step`, { ...common, ...stateOf(rule) }, stepOf(rule), toleranceOf(rule)),
    ),
    ...comparePackedAdam(common),
  ];
}

import { describe, expect, onTestFinished, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { Layout } from '#dist/models/layout.js';
import { stepAndConstrain } from '#dist/optimizers/constraints.js';
import { plainKernels, vectorKernels } from '#dist/optimizers/kernels.js';
import { Optimizer } from '#dist/optimizers/optimizer.js';
import { RULES } from '#dist/optimizers/rules/registry.js';
import { trainingOptions } from '#dist/training/options/all.js';

/** Two tensors of two weights, at 0 and 64 of the flat arrays. */
function optimizerOf(given, ofA = {}) {
  const layout = new Layout([
    { name: 'a', shape: [2], ...ofA },
    { name: 'b', shape: [2] },
  ]);
  const options = { ...defaultsOf(trainingOptions), 'clip-norm': 0, ...given };
  return new Optimizer(options, layout);
}

function flatOf([a0, a1, b0, b1]) {
  const flat = new Float32Array(128);
  flat.set([a0, a1]);
  flat.set([b0, b1], 64);
  return flat;
}

function expectFlat(actual, expected) {
  expect([...actual]).toEqual([...flatOf(expected)].map((value) => expect.closeTo(value, 5)));
}

/** Applies each gradient at the rate 0.1, to weights of 1. */
function train(optimizer, gradients, { kernels = plainKernels, saved = new Map() } = {}) {
  const weights = flatOf([1, 1, 1, 1]);
  optimizer.load(saved, weights);
  const all = { ...optimizer.arrays, weights, snapshot: weights.slice() };
  for (const [updatesBefore, values] of gradients.entries()) {
    const arrays = Object.entries({ ...all, gradient: flatOf(values) });
    const facts = { rate: 0.1, updatesBefore, gradientNorm: 1, labels: 1 };
    for (const step of optimizer.nextStep(facts, 1)) {
      const parts = arrays.map(([key, array]) => [key, array.subarray(step.begin, step.end)]);
      stepAndConstrain(kernels, Object.fromEntries(parts), step);
    }
  }
  return all;
}

const forB = (settings) => ({ 'parameter-groups': [{ match: 'b', ...settings }] });

describe("today's rules", () => {
  // Two steps, with the gradients 3 and then 4. Each value is worked out from the rule's formula.
  const SGD = 1 - 0.3 - 0.4;
  const ADAGRAD = 1 - 0.1 - 0.1 * (4 / 5);
  const ADAM = 1 - 0.1 - (0.1 * (11 / 3)) / Math.sqrt(41 / 3);
  const adam = { optimizer: 'adam', betas: [0.5, 0.5] };

  test.for([
    ['sgd', { optimizer: 'adagrad' }, SGD, ADAGRAD],
    ['adagrad', adam, ADAGRAD, ADAM],
    ['sgd', adam, SGD, ADAM],
  ])('step each tensor by its own: %s beside %j', ([optimizer, group, a, b]) => {
    const gradients = [3, 4].map((value) => Array(4).fill(value));
    expectFlat(train(optimizerOf({ optimizer, ...forB(group) }), gradients).weights, [a, a, b, b]);
  });

  test("lend a group's rule the params that have the same name", () => {
    const given = { 'optimizer-params': [0.5, 0.5, 1], ...forB({ optimizer: 'adagrad' }) };
    const { weights } = train(optimizerOf(given), [[0, 0, 3, 1]]);
    expectFlat(weights, [1, 1, 1 - 0.1 * (3 / 4), 1 - 0.1 * (1 / 2)]);
  });

  const STATES = 'special:tensors.json';
  const OF_ADAM = ['adam_mt', 'adam_vt', 'adam_denoms', STATES];
  test.for([
    [{ optimizer: 'sgd' }, []],
    [{ optimizer: 'sgd', 'exponential-smoothing': 0.1 }, ['exp_smoothing']],
    [{ optimizer: 'adagrad' }, ['adagrad_gt', STATES]],
    [{ optimizer: 'adam' }, OF_ADAM],
    [{ 'adam-moments': 'bfloat16' }, OF_ADAM],
    [{ optimizer: 'adagrad', ...forB({ optimizer: 'adam' }) }, OF_ADAM],
  ])("save under Marian's names with %j", ([given, names]) => {
    expect([...optimizerOf(given).savedArrays().keys()]).toEqual(names);
  });

  test.for([
    [{ 'optimizer-params': [1] }, /"optimizer-params" must be less than 1/],
    [
      forB({ optimizer: 'sgd', betas: [0.5] }),
      /"betas" .* needs the optimizer adam, muon or adamax, not sgd/,
    ],
    [{ 'adam-moments': 'bfloat16', ...forB({ optimizer: 'adagrad' }) }, /tensors have adagrad/],
  ])('refuse %j', ([given, cause]) => {
    expect(() => optimizerOf(given)).toThrow(cause);
  });
});

test('a constraint holds in the weights, the snapshot and the average of its tensor alone', () => {
  const given = { optimizer: 'sgd', 'exponential-smoothing': 0.5 };
  const optimizer = optimizerOf(given, { constraint: { kind: 'nonNegative' } });
  const { weights, snapshot, average } = train(optimizer, [[20, 2, 20, 2]]);
  expectFlat(weights, [0, 0.8, -1, 0.8]);
  expectFlat(snapshot, [0, 0.6, -3, 0.6]);
  // The first update moves the average nine tenths of the way.
  expectFlat(average, [0.1, 0.82, -0.8, 0.82]);
});

describe('a new rule that needs whole tensors and has no kernel', () => {
  /** Steps along the sum of all gradients so far, scaled to the length 1 in each tensor. */
  const unitSum = {
    params: [],
    savedNames: { sum: 'unit_sum' },
    needsWholeTensors: true,
    configure: () => ({ hyperparameters: {} }),
    plain({ gradient, sum }, { gradientScale }) {
      gradient.forEach((value, i) => (sum[i] += value * gradientScale));
      const length = Math.hypot(...sum);
      return (_, i) => sum[i] / length;
    },
  };

  function withUnitSum() {
    RULES.unitSum = unitSum;
    onTestFinished(() => void delete RULES.unitSum);
    return optimizerOf({ optimizer: 'unitSum' });
  }

  test('is stepped a tensor at a time, also beside an addon', () => {
    const { weights } = train(withUnitSum(), [[3, 4, 0, 7]], { kernels: vectorKernels({}) });
    expectFlat(weights, [0.94, 0.92, 1, 0.9]);
  });

  test('goes on from its saved state', () => {
    const first = withUnitSum();
    train(first, [[3, 0, 1, 1]]);
    const saved = first.savedArrays();
    expectFlat(saved.get('unit_sum').data, [3, 0, 1, 1]);
    expectFlat(train(withUnitSum(), [[0, 4, 1, -1]], { saved }).weights, [0.94, 0.92, 0.9, 1]);
  });

  test('keeps its tensors whole, and the shards on the host', () => {
    const { wholeTensors, hostOnlyReason } = withUnitSum();
    expect(wholeTensors).toMatchObject([
      { begin: 0, end: 64 },
      { begin: 64, end: 128 },
    ]);
    expect(hostOnlyReason).toBe('a has the optimizer unitSum');
  });
});

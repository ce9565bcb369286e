import { areReal, gpus, needGpus } from '../support/gpus.js';
import { beforeEach, describe, expect, test } from 'vitest';
import { tensorflowEnvironment } from '#dist/backends/tensorflow/installation.js';
import { plainKernels } from '#dist/optimizers/kernels.js';
import { meanOf, squaresOf, wordsOf } from '#dist/optimizers/packed-moments.js';
import { onBackend } from '../support/backends.js';
import { expectClose, largestDifference } from '../support/compare.js';
import { evaluate, kernelTable } from '../fixtures/kernel-table.js';
import { inProcess } from '../support/kernel-process.js';
import { stepCase, TFJS_RULES } from '../support/step-case.js';
import { needTensorflow } from '../support/tensorflow.js';

const MODULE = new URL('../fixtures/kernel-process.js', import.meta.url);

async function compareRow(run, row, tolerance) {
  const expected = await onBackend('cpu', () => evaluate(row.op.plain, row));
  const actual = await run('evaluateRow', row.name);
  for (const key of Object.keys(expected))
    expectClose(actual.results[key], expected[key], tolerance, key);
  return { ...actual, expected };
}

describe('cuda', () => {
  beforeEach((context) => needGpus(context));
  const run = inProcess(MODULE, { backend: 'cuda', gpu: gpus[0] });

  test.for(kernelTable)('$name equals its plain definition', async (row) => {
    const { notices, leaked } = await compareRow(run, row, 2e-5);
    expect(notices).toHaveLength(row.gpuFallbacks?.length ?? 0);
    expect(leaked).toBe(0);
    expect(await run('bytesInArena')).toBe(0);
  });

  test.for(['sgd', 'adagrad', 'adam', 'packedAdam', ...TFJS_RULES])(
    '%s equals its plain definition',
    async (rule) => {
      const { arrays, settings } = stepCase(rule, 9008);
      const { squares, after } = await run('applyStep', { arrays, settings });
      expect(squares / plainKernels.sumOfSquares(arrays.gradient)).toBeCloseTo(1, 6);
      plainKernels.applyStep(arrays, settings);
      for (const name of Object.keys(arrays)) {
        if (name !== 'momentum' || rule !== 'packedAdam')
          expectClose(after[name], arrays[name], 1e-5, name);
      }
      // A last bit of float32 can tip the rounding, by one step of bfloat16 and seldom.
      for (const half of rule === 'packedAdam' ? [meanOf, squaresOf] : []) {
        const [ours, plain] = [after, arrays].map(({ momentum }) =>
          [...wordsOf(momentum)].map(half),
        );
        expectClose(ours, plain, 2 ** -7);
        expect(ours.filter((value, i) => value !== plain[i]).length).toBeLessThan(9);
      }
    },
  );
});

// The tolerance is four times the spacing of the type's numbers. ReLU is left out: rounding can turn
// the sign of a sum, and with it the whole gradient.
describe.for([
  ['float32', 'TF32', 2 ** -10],
  ['bfloat16', 'bfloat16', 2 ** -7],
])('cuda at the precision %s', ([precision, type, spacing]) => {
  beforeEach((context) => needGpus(context));
  const env = { ...process.env, NVIDIA_TF32_OVERRIDE: undefined };
  const run = inProcess(MODULE, { backend: 'cuda', gpu: gpus[0], precision }, env);
  const rows = kernelTable.filter(({ name }) =>
    /^(linear(?! with relu)|output loss|token costs)/.test(name),
  );

  test.for(rows)(`$name is right but for the rounding of ${type}`, (row) =>
    compareRow(run, row, 4 * spacing),
  );

  test(`a large product is rounded to ${type}`, async () => {
    const row = {
      ...kernelTable.find(({ name }) => name === 'linear on tensor cores'),
      hasGradient: false,
    };
    const { results, expected } = await compareRow(run, row, 4 * spacing);
    expect(largestDifference(results.value, expected.value)).toBeGreaterThan(spacing / 2);
  });
});

// Without real GPUs this is its CPU build. Its dropout masks are its own.
describe('tensorflow', () => {
  beforeEach(needTensorflow);
  const run = inProcess(
    MODULE,
    { backend: 'tensorflow' },
    tensorflowEnvironment(areReal ? gpus[0] : undefined),
  );

  test.for(kernelTable.filter(({ attrs }) => !attrs.dropout))(
    '$name equals the CPU backend',
    (row) => compareRow(run, row, 2e-5),
  );
});

import { gpus, needEmulation, needGpus } from '../support/gpus.js';
import { beforeEach, describe, expect, test } from 'vitest';
import { attentionTable, bfloat16Table, gpuKernelTable } from '../fixtures/gpu-kernel-table.js';
import { evaluate } from '../fixtures/kernel-table.js';
import { onBackend } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { inProcess } from '../support/kernel-process.js';

const MODULE = new URL('../fixtures/gpu-kernel-process.js', import.meta.url);

// Twice the spacing of bfloat16's numbers.
const TOLERANCES = { float32: 2e-5, bfloat16: 2 * 2 ** -7 };

/** Compares each row with its plain definition, in a process for the enclosing group of tests. Returns its caller. */
function testRows(rows, precision, env = {}) {
  const compute = { backend: 'cuda', gpu: gpus[0], precision };
  const run = inProcess(MODULE, compute, { ...process.env, ...env });
  test.for(rows)('$name equals its plain definition', async (row) => {
    const expected = await onBackend('cpu', () => evaluate(row.op.plain, row));
    const { results, bytesLeft } = await run('evaluateRow', row.name);
    for (const key of Object.keys(expected))
      expectClose(results[key], expected[key], TOLERANCES[precision], key);
    expect(bytesLeft).toBe(0);
  });
  return run;
}

describe('at float32', () => {
  beforeEach((context) => needGpus(context));
  const run = testRows(gpuKernelTable, 'float32');

  test('an activation takes four bytes', async () => {
    expect(await run('bytesOfActivation')).toBe(4);
  });
});

describe('at bfloat16', () => {
  beforeEach((context) => needGpus(context));
  const run = testRows(bfloat16Table, 'bfloat16');

  test('an activation takes two bytes', async () => {
    expect(await run('bytesOfActivation')).toBe(2);
  });

  test('a kernel that needs float32 refuses an activation', () =>
    expect(run('passActivationAsFloats')).rejects.toThrow(/float32, not of bfloat16/));

  // Last, since the copy stays in the arena.
  test('a weight is rounded once for each fetch', async () => {
    expect(await run('productsAroundFetch')).toEqual([3, 3, 6]);
  });
});

describe.for([
  ['float32', attentionTable],
  [
    'bfloat16',
    bfloat16Table.filter(({ name }) => attentionTable.some((row) => name.startsWith(row.name))),
  ],
])('without tensor cores, at %s', ([precision, rows]) => {
  beforeEach(needEmulation);
  testRows(rows, precision, { EMULATED_TENSOR_CORES: '0' });
});

import { constants } from 'node:buffer';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { ThreadPool } from '#dist/threadpool/pool.js';
import { mapFlatArrays } from '#dist/replicas/mapped-arrays.js';
import { scratch } from '../support/files.js';

function poolOf(source, options) {
  const module = pathToFileURL(scratch({ 'tasks.mjs': source }).at('tasks.mjs'));
  const pool = new ThreadPool('The worker', module, 1, options);
  onTestFinished(() => pool.destroy());
  return pool;
}

test('a module that does not link fails with the name that it lacks', async () => {
  const pool = poolOf("import { absent } from 'node:os'; export const task = absent;");
  await expect(pool.call.task()).rejects.toThrow(/^The worker failed: .*export named 'absent'/);
});

// Only the pages that these two write take memory.
test('a shared array of more than 4 GiB reaches a thread whole', async () => {
  const long = new Float32Array(new SharedArrayBuffer(2 ** 32 + 128), 64);
  long[long.length - 1] = 7;
  const pool = poolOf(
    `import { workerData } from 'node:worker_threads';
    export const ends = ({ arrays }) => [workerData.long, ...arrays].map((a) => [a.length, a.at(-1)]);`,
    { workerData: { long } },
  );
  expect(await pool.call.ends({ arrays: [long, long.subarray(-2)] })).toEqual([
    [2 ** 30 + 16, 7],
    [2 ** 30 + 16, 7],
    [2, 7],
  ]);
});

test.runIf(nativeKernels().addon?.createSharedFile)(
  'a process can share 4 GiB each of weights and gradients, and is refused what Node cannot hold',
  () => {
    const files = [0, 1].map(() => nativeKernels().addon.createSharedFile());
    const { weights, gradients } = mapFlatArrays(files, 2 ** 30);
    weights[2 ** 30 - 1] = 7;
    expect([weights.at(-1), gradients.at(-1), gradients.length]).toEqual([7, 0, 2 ** 30]);
    expect(() => mapFlatArrays(files, constants.MAX_LENGTH / 4 + 64)).toThrow(/Use Node 22/);
  },
);

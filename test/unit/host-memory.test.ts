import { mkdirSync, truncateSync } from 'node:fs';
import { totalmem } from 'node:os';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { memoryLimit } from '#dist/system/memory.js';
import { devicesThatFit } from '#dist/training/workers/host-memory.js';
import { trainingOptions } from '#dist/training/options/all.js';
import * as translation from '#dist/translation/host-memory.js';
import { scratch } from '../support/files.js';

const SWAP = { 'proc/meminfo': 'SwapCached: 1 kB\nSwapTotal:    2 kB\n' };
const V2 = {
  'proc/self/cgroup': '0::/job/task_0\n',
  'sys/fs/cgroup/job/memory.max': '5000\n',
  'sys/fs/cgroup/job/task_0/memory.max': 'max\n',
};
const V1 = {
  'proc/self/cgroup': '5:cpu:/\n4:memory:/job/task_0\n',
  'sys/fs/cgroup/memory/job/memory.limit_in_bytes': '5000\n',
  'sys/fs/cgroup/memory/job/task_0/memory.limit_in_bytes': '9223372036854771712\n',
};

// prettier-ignore
test.for([
  ['no control groups', {}, totalmem(), totalmem()],
  ['version 2, limited further up', V2, 5000, 5000],
  ['version 1, limited further up', V1, 5000, 5000],
  ['swap', { ...V2, ...SWAP }, 5000, 7048],
  ['swap that version 2 forbids', { ...V2, ...SWAP, 'sys/fs/cgroup/job/memory.swap.max': '0\n' }, 5000, 5000],
  ['swap that version 1 limits', { ...V1, ...SWAP, 'sys/fs/cgroup/memory/job/memory.memsw.limit_in_bytes': '6000\n' }, 5000, 6000],
])('the memory of a process with %s', ([, files, memory, withSwap]) => {
  const root = scratch();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(root.at(name)), { recursive: true });
    root.write(name, contents);
  }
  expect(memoryLimit(root.path)).toEqual({ memory, withSwap });
});

const COPY = 256e6;
const roomFor = (copies) => ({ memory: copies * COPY, withSwap: copies * COPY });

describe('training', () => {
  const ON_GPUS = { backend: 'cuda', gpus: [{}, {}] };
  const ASYNC = { 'valid-async': true, 'valid-sets': ['a', 'b'] };

  function fit(copies, devices, options, more) {
    const workload = {
      backend: 'native',
      gpus: [],
      parameters: [{ name: 'W', shape: [COPY / 4] }],
      options: { ...defaultsOf(trainingOptions), 'cpu-threads': devices, ...options },
      ...more,
    };
    return devicesThatFit(workload, devices, 1, roomFor(copies));
  }

  // Weights, snapshot and two accumulators are 4, Adam's moments 2, and two CPU devices 4.
  test.for([
    ['Adam', 10, {}],
    ['SGD', 8, { optimizer: 'sgd' }],
    ['smoothing', 11, { 'exponential-smoothing': 1e-4 }],
    ['valid-async', 12, ASYNC],
    ['valid-async but nothing to validate', 10, { 'valid-async': true }],
    ['shards on GPUs', 3, {}, ON_GPUS],
    ['optimizer-offload', 8, { 'optimizer-offload': true }, ON_GPUS],
    ['half of the moments and an inbox', 9.5, {}, { place: { rank: 1, size: 2 } }],
  ])('with %s needs room for %d copies of the weights', ([, copies, options, more]) => {
    expect(fit(copies, 2, options, more)).toBe(2);
    expect(() => fit(copies - 0.1, 2, options, more)).toThrow(
      `needs at least ${(256 * copies).toLocaleString('en-US')} MB of memory`,
    );
  });

  test('is refused with a change that makes it fit', () => {
    expect(() => fit(13, 8)).toThrow(/may use 3,328 MB. Lower cpu-threads to 3$/);
    expect(fit(13, 3)).toBe(3);
    expect(() => fit(9, 1, ASYNC)).toThrow(/Turn valid-async off$/);
    expect(() => fit(4, 1)).toThrow(/fewer than 32,000,000 weights on one device/);
  });

  test('takes fewer devices if their number is left open', () => {
    const automatic = (copies) => fit(copies, 8, { 'cpu-threads': 0 });
    expect([8, 15, 100].map(automatic)).toEqual([1, 2, 8]);
  });
});

test('using models needs room for each, and a copy in each TensorFlow process', () => {
  const folder = scratch({ 'model.npz': '' });
  const model = folder.at('model.npz');
  truncateSync(model, COPY);
  folder.write('model.npz.optimizer.npz', '');
  const fit = (copies, paths, backend, cpuThreads) =>
    translation.devicesThatFit(
      paths,
      { backend, gpus: [] },
      { devices: 4, cpuThreads },
      roomFor(copies),
    );
  expect(fit(2, [model, model], 'native', 4)).toBe(4);
  expect(() => fit(1.9, [model, model], 'native', 4)).toThrow(/512 MB .* fewer models$/);
  expect(() => fit(0.9, [folder.path], 'native', 4)).toThrow(/256 MB .* smaller model$/);
  expect(() => fit(3, [model], 'tensorflow', 4)).toThrow(/1,280 MB .* Lower cpu-threads to 2$/);
  expect(fit(3, [model], 'tensorflow', 0)).toBe(1);
  expect(() => fit(99, Array(9).fill(model), 'tensorflow', 1)).toThrow(
    /limit of .* native backend$/,
  );
});

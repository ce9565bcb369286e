import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { Stopwatch } from '#dist/common/stopwatch.js';
import { cpuQuota, placeThreads } from '#dist/system/cores.js';
import { formatProfile } from '#dist/training/logging/profile.js';
import { scratch } from '../support/files.js';

test.for([
  ['no control groups', {}, Infinity],
  [
    'version 2 without a limit',
    { 'proc/self/cgroup': '0::/\n', 'sys/fs/cgroup/cpu.max': 'max 100000\n' },
    Infinity,
  ],
  [
    'version 2, limited further up',
    {
      'proc/self/cgroup': '0::/pod/job:7\n',
      'sys/fs/cgroup/pod/cpu.max': '250000 100000\n',
      'sys/fs/cgroup/pod/job:7/cpu.max': '800000 100000\n',
    },
    2.5,
  ],
  [
    "version 1, in a container that shows the host's path",
    {
      'proc/self/cgroup': '5:memory:/docker/x\n4:cpu,cpuacct:/docker/x\n',
      'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '300000\n',
      'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
    },
    3,
  ],
])('the quota of cores with %s', ([, files, expected]) => {
  const root = scratch();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(root.at(name)), { recursive: true });
    root.write(name, contents);
  }
  expect(cpuQuota(root.path)).toBe(expected);
});

test.for([
  [[], { devices: [[], []], optimizers: [[]] }],
  [['auto'], { devices: [[4], [5]], optimizers: [[7]] }],
  [['7', '4'], { devices: [[7], [4]], optimizers: [[7, 4]] }],
  [['5'], { devices: [[5], [5]], optimizers: [[5]] }],
])('the affinity %j places two devices and an optimizer', ([wanted, expected]) => {
  expect(placeThreads(wanted, 2, 1, [4, 5, 7])).toEqual(expected);
});

test('a profile shows each part per update, and the rest as waiting', () => {
  const stopwatch = new Stopwatch();
  stopwatch.add('linear', 3, 240e9);
  stopwatch.merge({
    linear: { seconds: 3, flops: 240e9 },
    push: { seconds: 0.3, flops: 0 },
    optimizer: { seconds: 0.1, flops: 0 },
  });
  const lines = formatProfile(stopwatch.take(), 8, 100).map((line) => line.replaceAll(/ +/g, ' '));
  expect(lines).toEqual(
    expect.arrayContaining([
      'linear 60.00 75.0% 80.0',
      'waiting 17.00 21.3%',
      'total 80.00 100.0% 60.0',
      'fetch, push and optimizer 4.00 5.0%',
    ]),
  );
});

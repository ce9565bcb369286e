// Machines that lack what the usual one has, and GPUs that fail in the middle of a run.
import { gpus, needEmulation } from '../support/gpus.js';
import { chmodSync } from 'node:fs';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { cuda } from '#dist/backends/cuda/addon.js';
import { GpuArray } from '#dist/backends/cuda/gpu-array.js';
import { openLightStream, useStream } from '#dist/backends/cuda/streams.js';
import { sum } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';
import { attempt, costLines, graphgroup } from '../support/cli.js';
import { expectSameWeights } from '../support/compare.js';
import { smallRun } from '../support/small-run.js';

const TRAIN = 'train -c small.yml --cpu-threads 0 --mini-batch 8 -d 0';

beforeEach(needEmulation);

async function traced(flags, env = {}, folder = smallRun()) {
  const { log } = await graphgroup(folder, `${TRAIN} ${flags}`, {
    env: { EMULATED_CUDA_TRACE: 'trace', ...env },
  });
  const calls = (pattern) => folder.read('trace').match(pattern) ?? [];
  return { log, calls, model: folder.at('model.npz') };
}

describe('memory pools', () => {
  test('are not needed, on a virtual GPU or with few addresses', async () => {
    const usual = await traced('--after 3u');
    for (const env of [{ EMULATED_MEMORY_POOLS: '0' }, { EMULATED_ADDRESS_MEGABYTES: '100' }]) {
      const { calls, model } = await traced('--after 3u', env);
      await expectSameWeights(model, usual.model, 0);
      expect(calls(/^pool/gm)).toEqual([]);
      expect(calls(/^free/gm)).toHaveLength(calls(/^allocate/gm).length);
    }
  });

  test('are for workers alone, and a shard pins only a megabyte', async () => {
    const { calls } = await traced('--after 1u --shards 20');
    expect(calls(/^pool/gm)).toHaveLength(1);
    expect(sum(calls(/\d+(?= pinned)/g).map(Number))).toBe((16 + 20) * 2 ** 20);
  });

  test('without them, arrays never overlap, and what is released makes room for a larger one', () => {
    vi.stubEnv('EMULATED_GPU_MEGABYTES', '8');
    const stream = openLightStream(gpus[0]);
    onTestFinished(() => void (cuda().closeStream(stream.handle), vi.unstubAllEnvs()));
    useStream(stream);
    const take = (length) => new GpuArray(cuda().allocate(length), length);
    const random = new Random(1);
    const held = [];
    function releaseOne() {
      const [[array, value]] = held.splice(random.below(held.length), 1);
      expect(array.read().every((each) => each === value)).toBe(true);
      cuda().release(array.address);
    }
    for (let i = 0; i < 1000; i++) {
      held.push([take(1 + random.below(20_000)).fill(i), i]);
      while (held.length > 60 || (held.length > 0 && random.below(3) === 0)) releaseOne();
    }
    while (held.length > 0) releaseOne();
    cuda().takePeakBytes();
    take(2 * 2 ** 20);
    expect(cuda().takePeakBytes()).toBe(8 * 2 ** 20);
    expect(() => take(1)).toThrow(/out of memory/);
  });
});

test('mini-batch-fit keeps to what is free on a GPU whose memory nvidia-smi does not give', async () => {
  const folder = smallRun();
  folder.write('nvidia-smi', `#!/bin/sh\necho "0, ${gpus[0].id}, [N/A], NVIDIA GB10"\n`);
  chmodSync(folder.at('nvidia-smi'), 0o755);
  const env = { PATH: `${folder.path}:${process.env.PATH}`, EMULATED_GPU_MEGABYTES: '3' };
  const { log } = await traced('--mini-batch-fit --maxi-batch 100 --after 2u', env, folder);
  expect(log).toMatch(/The workspace is 2 MB, not 2048/);
});

describe('a fault that outlasts the worker', () => {
  test.for(['', '--optimizer-offload'])('ends the run %s, which then resumes', async (home) => {
    const flags = `--sync-sgd --after 4u --save-freq 2u ${home}`;
    const whole = await traced(flags);
    // The last products test the weights for the last save. This is within the update before them.
    const calls = whole.calls(/^(wait|gemm)/gm);
    const waits =
      calls.slice(0, calls.lastIndexOf('gemm')).filter((call) => call === 'wait').length - 2;
    const env = { EMULATED_FAULT_AT_WAIT: String(waits) };
    const folder = smallRun();
    const { log, status } = await attempt(folder, `${TRAIN} ${flags}`, { env });
    expect(status).toBe(1);
    expect(log).toMatch(/Error: .*a GPU has failed \(an illegal memory.*Start the program again/);
    expect(log).not.toMatch(/A new worker takes over/);
    const resumed = await traced(flags, {}, folder);
    expect(costLines(resumed.log).length).toBeLessThanOrEqual(2);
    await expectSameWeights(resumed.model, whole.model, 0);
  });
});

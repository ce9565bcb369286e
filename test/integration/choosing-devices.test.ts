import { chmodSync, existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CUDA_ADDON, CUDA_FOLDER } from '#dist/backends/cuda/addon.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { smallRun } from '../support/small-run.js';
import { needTensorflow } from '../support/tensorflow.js';

/** A folder, and an environment whose nvidia-smi lists these lines. */
function withGpus(...lines) {
  const folder = smallRun();
  folder.write('nvidia-smi', `#!/bin/sh\n${lines.map((line) => `echo "${line}"\n`).join('')}`);
  chmodSync(folder.at('nvidia-smi'), 0o755);
  return [folder, { PATH: `${folder.path}:${process.env.PATH}`, GRAPHGROUP_CUDA_DIR: '/absent' }];
}

const TWO = ['0, GPU-aa, 40960, First', '1, GPU-bb, 81920, Second'];
const ON_GPU = 'train -c small.yml --cpu-threads 0 --devices';

describe('asking for a GPU never runs on the CPU', () => {
  test.for([
    [[], '0', {}, /asks for GPU 0, but nvidia-smi finds none/],
    [TWO, '0 2', {}, /asks for GPU 0 2, but nvidia-smi finds 2/],
    [TWO, '1', { CUDA_VISIBLE_DEVICES: '1' }, /asks for GPU 1, but nvidia-smi finds 1/],
    [TWO, '1 1', {}, /names a GPU twice/],
    [TWO, '0 --backend native', {}, /native backend cannot use "devices"/],
    [
      TWO,
      'all',
      { GRAPHGROUP_TENSORFLOW_DIR: '/absent' },
      /not built. .*setup-cuda.*not installed. .*setup-tensorflow/,
    ],
    [[], '0 --backend cuda', {}, /asks for GPU 0, but nvidia-smi finds none/],
    [TWO, '0 --backend cuda --cpu-threads 1', {}, /cuda backend cannot use "cpu-threads"/],
  ])('with %j, --devices %s is refused', ([gpus, devices, more, cause]) => {
    const [folder, env] = withGpus(...gpus);
    return expectRefusal(folder, `${ON_GPU} ${devices}`, cause, { env: { ...env, ...more } });
  });

  test('nor when TensorFlow cannot use the one that is listed', async (context) => {
    needTensorflow(context);
    const [folder, env] = withGpus(...TWO);
    await expectRefusal(folder, `${ON_GPU} 1`, /TensorFlow cannot use the GPU/, { env });
  });
});

describe('doctor', () => {
  test('lists the GPUs, and says how to get a missing backend', async () => {
    const [folder, env] = withGpus(...TWO);
    const { stdout } = await graphgroup(folder, 'doctor', {
      env: { ...env, GRAPHGROUP_TENSORFLOW_DIR: '/absent' },
    });
    expect(stdout).toMatch(/GPU 1 +Second, 81,920 MB/);
    expect(stdout).toMatch(/native +works \(\w+\)/);
    expect(stdout).toMatch(/cuda on GPU 1 +its kernels are not built. .*setup-cuda.js/);
    expect(stdout).toMatch(/tensorflow +tfjs-node-gpu is not installed. .*setup-tensorflow.js/);
  });

  test("loads nvcc's build, and says why CUDA cannot use a GPU", async ({ skip }) => {
    skip(!existsSync(CUDA_ADDON), 'run "npm run setup:cuda"');
    const [folder, env] = withGpus(TWO[0]);
    const { stdout } = await graphgroup(folder, 'doctor', {
      env: { ...env, GRAPHGROUP_CUDA_DIR: CUDA_FOLDER, GRAPHGROUP_TENSORFLOW_DIR: '/absent' },
    });
    expect(stdout).toMatch(/cuda on GPU 0 +(gpuIds: |CUDA does not list).*Check the driver/);
  });

  test('starts TensorFlow on each device', async (context) => {
    needTensorflow(context);
    const [folder, env] = withGpus(TWO[0]);
    const { stdout } = await graphgroup(folder, 'doctor', { env });
    expect(stdout).toMatch(/tensorflow +works\n +tensorflow on GPU 0 +.*cannot use the GPU/);
  });
});

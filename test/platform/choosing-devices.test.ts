import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CUDA_ADDON, CUDA_FOLDER } from '#dist/backends/cuda/addon.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { TWO, withGpus } from '../support/listed-gpus.js';
import { needTensorflow } from '../support/tensorflow.js';

test('asking for a GPU that TensorFlow cannot use never runs on the CPU', async (context) => {
  needTensorflow(context);
  const [folder, env] = withGpus(...TWO);
  await expectRefusal(
    folder,
    'train -c small.yml --cpu-threads 0 --devices 1',
    /TensorFlow cannot use the GPU/,
    { env },
  );
});

describe('doctor', () => {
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

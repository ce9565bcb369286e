import { describe, expect, test } from 'vitest';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { TWO, withGpus } from '../support/listed-gpus.js';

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
});

import { needEmulation, needGpus } from '../support/gpus.js';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { testFile } from '../support/api.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { expectLineToTrain } from '../support/line-model.js';
import { needTensorflow } from '../support/tensorflow.js';

test.for([
  ['on a GPU', { 'cpu-threads': 0, backend: 'cuda' }, needGpus, 'line-of-products.js'],
  ['on TensorFlow', { backend: 'tensorflow' }, needTensorflow, 'line.js'],
])(
  'variables and a loss train %s, with their state, and load back',
  ([, mode, need, module], context) => {
    need(context);
    return expectLineToTrain(mode, module);
  },
);

describe('a model with an op that the cuda backend lacks', () => {
  const train = `train --model-module ${testFile('fixtures/models/line.js')} --after 2u --devices 0`;

  test('is refused without TensorFlow, and the advice for the CPU works', async (context) => {
    needGpus(context);
    const folder = scratch();
    const env = { GRAPHGROUP_TENSORFLOW_DIR: '/absent' };
    const advice =
      /no kernel for this model's use of \w+.* --backend auto --cpu-threads N.*setup.tensorflow/;
    await expectRefusal(folder, train, advice, { env });
    expect(existsSync(folder.at('model.npz'))).toBe(false);
    await graphgroup(folder, `${train} --backend auto --cpu-threads 1`, { env });
    expect(existsSync(folder.at('model.npz'))).toBe(true);
  });

  test('is refused if cuda is asked for by name', async (context) => {
    needGpus(context);
    needTensorflow(context);
    const advice = /no kernel .* give --backend tensorflow with --devices$/m;
    await expectRefusal(scratch(), `${train} --backend cuda`, advice);
  });

  test('goes to TensorFlow otherwise', async (context) => {
    needEmulation(context);
    needTensorflow(context);
    // TensorFlow is started for the GPU, and cannot see an emulated one.
    await expectRefusal(scratch(), train, /TensorFlow cannot use the GPU/);
  });
});

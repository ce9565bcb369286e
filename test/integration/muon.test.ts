import * as layers from '@tensorflow/tfjs-layers';
import { describe, expect, test } from 'vitest';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { notHidden } from '#dist/models/custom/hidden-matrices.js';
import { plainKernels, vectorKernels } from '#dist/optimizers/kernels.js';
import { loadAddon } from '#dist/system/addon.js';
import { onBackend } from '../support/backends.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { expectClose, expectSameWeights } from '../support/compare.js';
import { expectMuon } from '../support/muon.js';
import { smallRun } from '../support/small-run.js';
import { stepCase } from '../support/step-case.js';

test.for([1, 3, 50])("on %i shards, 20 updates give PyTorch's weights to 1e-4", (shards) =>
  expectMuon({ shards }),
);

describe.for(nativeKernels().addon.instructionSets)('the kernel for %s', (name) => {
  test.for([
    [1, 70],
    [16, 16],
    [35, 51],
    [90, 25],
    [50, 400],
  ])('equals the plain definition on %i × %i', (shape) => {
    const [actual, expected] = [vectorKernels(loadAddon(name)), plainKernels].map((kernels) => {
      const { arrays, settings } = stepCase(
        'muon',
        Math.ceil((shape[0] * shape[1]) / 64) * 64,
        shape,
      );
      kernels.applyStep(arrays, settings);
      return arrays;
    });
    for (const key of Object.keys(expected)) expectClose(actual[key], expected[key], 1e-5, key);
  });
});

test('a Transformer gets the same bits on any shards, and may go on under Adam', async () => {
  const folder = smallRun();
  const train = 'train -c small.yml --sync-sgd --cpu-threads 2';
  const { log } = await graphgroup(folder, `${train} -o muon -m one.npz --shards 1`);
  expect(log).toMatch(/Muon trains 16 hidden matrices, and Adam \d+ other tensors/);
  await graphgroup(folder, `${train} -o muon -m many.npz --shards 9 --optimizer-threads 3`);
  await expectSameWeights(folder.at('one.npz'), folder.at('many.npz'), 0);
  await graphgroup(folder, `${train} -o adam -m one.npz --after 8u`);
  await expectRefusal(folder, `${train} -o muon --adam-moments bfloat16`, /muon/);
});

test("a LayersModel's embeddings and output layers are not hidden, however they are wrapped", () =>
  onBackend('cpu', () => {
    const dense = (name) => layers.layers.dense({ name, units: 3 });
    const input = layers.input({ shape: [4] });
    const head = layers.sequential({
      layers: [layers.layers.dense({ name: 'inner', units: 3, inputShape: [3] }), dense('second')],
    });
    const shared = [
      layers.layers.embedding({ name: 'words', inputDim: 9, outputDim: 3 }),
      layers.layers.lstm({ name: 'memory', units: 3, recurrentInitializer: 'zeros' }),
    ].reduce((x, layer) => layer.apply(x), input);
    const first = layers.layers.softmax().apply(dense('first').apply(shared));
    const model = layers.model({ inputs: input, outputs: [first, head.apply(shared)] });
    expect(notHidden(model).toSorted()).toEqual([
      'first/bias',
      'first/kernel',
      'second/bias',
      'second/kernel',
      'words/embeddings',
    ]);
  }));

import * as tf from '@tensorflow/tfjs-core';
import { array } from '@tensorflow/tfjs-data';
import { layers, sequential } from '@tensorflow/tfjs-layers';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadWeights } from '#dist/index.js';
import { asVariablesModel } from '#dist/models/custom/user-model.js';
import createClassifier, { points } from '../fixtures/models/classifier.js';
import { data as lineData } from '../fixtures/models/line.js';
import { customTrainer, testFile } from '../support/api.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { expectClose, tensorsOf } from '../support/compare.js';
import { scratch } from '../support/files.js';
import { expectLineToTrain } from '../support/line-model.js';

beforeAll(() => tf.setBackend('cpu'));

const valuesOf = (tensors, name) => tensors.get(name).data;

describe('variables and a loss', () => {
  test.for([
    ['asynchronously', { 'cpu-threads': 2 }],
    ['synchronously', { 'cpu-threads': 2, 'sync-sgd': true }],
  ])('train %s, with their state, and load back', ([, mode]) => expectLineToTrain(mode));

  test('the command line trains one, and resumes it to the bit in the middle of an epoch', async () => {
    const folder = scratch();
    const train = (flags) =>
      graphgroup(folder, [
        'train',
        '--model-module',
        testFile('fixtures/models/line.js'),
        ...`--cpu-threads 1 -l 0.1 ${flags}`.split(' '),
      ]);
    await train('-m whole.npz --after 3e');
    await train('--after 6u');
    await train('--after 3e');
    expect(await tensorsOf(folder.at('model.npz'))).toEqual(
      await tensorsOf(folder.at('whole.npz')),
    );
    await expectRefusal(folder, 'translate -m model.npz -v a b', /model.npz is a custom model/);
  });

  test('state stays in range though every change to it is late', async () => {
    const options = { 'cpu-threads': 3, 'async-accumulate': 1, after: '200u' };
    const { trainer, model } = customTrainer('models/line.js', options);
    await trainer.train();
    expect(Math.max(...valuesOf(await tensorsOf(model), 'seen').map(Math.abs))).toBeLessThan(2);
  });

  test('a signal ends a wait for data, and saves', async () => {
    const stopping = new AbortController();
    async function* data() {
      yield* lineData;
      await new Promise(() => stopping.abort());
    }
    const { trainer, model } = customTrainer('models/line.js', {}, { data });
    expect(await trainer.train({ signal: stopping.signal })).toMatchObject({
      updates: 4,
      interrupted: true,
    });
    expect((await tensorsOf(model)).has('w')).toBe(true);
  });

  test('a generator gives one epoch, and a function is told each', async () => {
    const once = customTrainer('models/line.js', { after: '5e' }, { data: lineData.values() });
    expect((await once.trainer.train()).updates).toBe(4);
    const growing = customTrainer(
      'models/line.js',
      { after: '3e' },
      { data: async (epoch) => lineData.slice(0, epoch) },
    );
    expect((await growing.trainer.train()).updates).toBe(1 + 2 + 3);
  });
});

describe('a LayersModel', () => {
  const dataset = () => array(points(96)).batch(32);

  test('gets the weights and the averages that fitDataset gives it', async () => {
    const options = { optimizer: 'sgd', 'learn-rate': 0.5, after: '4e' };
    const { trainer, model } = customTrainer('models/classifier.js', options, { data: dataset() });
    const before = tf.memory().numTensors;
    await trainer.train();
    expect(tf.memory().numTensors).toBe(before);
    expect([...(await tensorsOf(model)).keys()]).toEqual(
      expect.arrayContaining([
        'batch_normalization_1/moving_mean',
        'dense_1/kernel',
        'verdict/bias',
      ]),
    );

    const [fitted, loaded] = [createClassifier(), createClassifier()];
    await fitted.fitDataset(dataset(), { epochs: 4, verbose: 0 });
    await loadWeights(loaded, model);
    for (const [i, weight] of fitted.weights.entries())
      expectClose(loaded.weights[i].read().dataSync(), weight.read().dataSync(), 1e-4, weight.name);
  });

  test('learns on two devices, and a hook predicts with it', async () => {
    const held = points(150).slice(96);
    async function accuracy({ predict }) {
      const verdicts = (await predict(tf.tensor2d(held.map(({ xs }) => xs)))).dataSync();
      return held.filter(({ ys }, i) => Math.round(verdicts[i]) === ys[0]).length / held.length;
    }
    const options = { 'cpu-threads': 2, 'learn-rate': 0.03, after: '30e' };
    const { trainer, model } = customTrainer('models/classifier.js', options, {
      data: dataset(),
      hooks: { accuracy },
    });
    expect((await trainer.train()).metrics.accuracy).toBeGreaterThan(0.9);
    expectClose(
      valuesOf(await tensorsOf(model), 'batch_normalization_1/moving_mean'),
      [100, -40],
      0.01,
    );
  });

  test('keeps its names when a layer of an inner model is frozen', () => {
    const [first, second] = [{ inputShape: [2] }, {}].map((more) =>
      layers.dense({ units: 2, ...more }),
    );
    const model = sequential({ layers: [sequential({ layers: [first, second] })] });
    first.trainable = false;
    expect(asVariablesModel(model).variables['dense_1/kernel']).toBe(first.weights[0].read());
  });

  test('is left as it is by weights that do not fit', async () => {
    const model = createClassifier();
    await expect(loadWeights(model, testFile('checkpoints/format-1/model.npz'))).rejects.toThrow(
      /model.npz has no tensor batch_normalization_1\/gamma/,
    );
  });
});

test.for([
  ['models/absent.js', { data: lineData }, /model module .*absent.js does not exist/],
  [
    'models/variants.js',
    { data: lineData },
    /default export of .*variants.js: A model must be a LayersModel, or have "variables"/,
  ],
  ['models/classifier.js', {}, /give the trainer "data", or export that from/],
  ['models/line.js', { data: 7 }, /"data" must be an iterable/],
  ['models/line.js', { data: [] }, /"data" has no batch for epoch 1/],
  ['models/line.js', { data: [[[1], [2]]] }, /Batch 1 of epoch 1: Expected tensors/],
  [
    'models/line.js',
    { data: [[tf.ones([2, 2]), tf.ones([3, 1])]] },
    /a row for each example, but their shapes are \[2, 2\], \[3, 1\]/,
  ],
  ['models/classifier.js', { data: lineData }, /A LayersModel's batch is \{ xs, ys \}/],
])('%s with bad input is refused: %#', ([module, extras, cause]) =>
  expect(customTrainer(module, { after: '1e' }, extras).trainer.train()).rejects.toThrow(cause),
);

// `fit` and `fitDataset` beside tfjs's own methods.
import * as tf from '@tensorflow/tfjs';
import { describe, expect, test } from 'vitest';
import { fit, fitDataset } from '#dist/index.js';
import {
  classes,
  classifier,
  expectNear,
  expectSameHistory,
  flatWeights,
  numbers,
  ONE,
  oneHot,
  seeded,
} from '../support/fit.js';

const { layers, train } = tf;
const [xs, ys] = [numbers([23, 4]), oneHot(23, 3)];
const ARGS = { epochs: 3, batchSize: 5, shuffle: false };

/** Trains two alike models, one in each way. `args` may be a function of the model. */
async function compare(make, x, y, args, options = ONE) {
  const [ours, theirs] = [make(), make()];
  const argsOf = (model) => ({ ...ARGS, ...(typeof args === 'function' ? args(model) : args) });
  const history = await fit(ours, x, y, argsOf(ours), options);
  expectSameHistory(history, await theirs.fit(x, y, argsOf(theirs)));
  expectNear(flatWeights(ours), flatWeights(theirs));
  return { history, ours, theirs };
}

function compiled(stack, args) {
  const model = tf.sequential({ layers: stack });
  model.compile({ optimizer: 'adam', ...args });
  return seeded(model);
}

describe("fit gives model.fit's History and weights", () => {
  test.each([
    ['sgd', () => 'sgd'],
    ['momentum', () => train.momentum(0.05, 0.8)],
    ['Nesterov', () => train.momentum(0.05, 0.8, true)],
    ['RMSProp', () => 'rmsprop'],
    ['centered RMSProp', () => train.rmsprop(0.01, 0.8, 0.5, 1e-6, true)],
    ['Adam', () => train.adam(0.02)],
    ['Adamax', () => 'adamax'],
    ['Adadelta', () => 'adadelta'],
    ['Adagrad', () => 'adagrad'],
  ])(
    'with %s, from where tfjs has left the optimizer, and tfjs goes on from there',
    async (_, optimizer) => {
      const [ours, theirs] = [0, 1].map(() => classifier({ optimizer: optimizer() }));
      const args = { ...ARGS, validationSplit: 0.25 };
      for (const model of [ours, theirs]) await model.fit(xs, ys, args);
      expectSameHistory(await fit(ours, xs, ys, args, ONE), await theirs.fit(xs, ys, args));
      expectSameHistory(await ours.fit(xs, ys, args), await theirs.fit(xs, ys, args));
      expectNear(flatWeights(ours), flatWeights(theirs));
    },
  );

  test('for a convolutional model, with batch normalisation, a regularizer and class weights', async () => {
    const make = () =>
      compiled(
        [
          layers.conv2d({
            inputShape: [6, 6, 1],
            filters: 3,
            kernelSize: 3,
            activation: 'relu',
            kernelRegularizer: 'l1l2',
          }),
          layers.maxPooling2d({ poolSize: 2 }),
          layers.batchNormalization(),
          layers.flatten(),
          layers.dense({ units: 3, activation: 'softmax' }),
        ],
        // Normalisation cancels the bias before it, and Adam would blow up the rounding in that gradient.
        {
          optimizer: train.momentum(0.05, 0.9),
          loss: 'sparseCategoricalCrossentropy',
          metrics: ['accuracy'],
        },
      );
    const validationData = [numbers([7, 6, 6, 1], 5), classes([7], 3, 6)];
    const classWeight = { 0: 1, 1: 3, 2: 0.5 };
    await compare(make, numbers([23, 6, 6, 1]), classes([23], 3), { validationData, classWeight });
  });

  test('for a recurrent model, with a loss and metrics that are functions of tfjs', async () => {
    const make = () =>
      compiled(
        [
          layers.embedding({ inputDim: 9, outputDim: 4, inputLength: 6 }),
          layers.lstm({ units: 5, returnSequences: true }),
          layers.gru({ units: 3 }),
          layers.dense({ units: 1, activation: 'sigmoid' }),
        ],
        {
          loss: tf.losses.logLoss,
          metrics: ['acc', tf.metrics.meanAbsoluteError, tf.metrics.recall],
        },
      );
    const args = { validationSplit: 0.3, initialEpoch: 1 };
    const { history } = await compare(make, classes([23, 6], 9), classes([23, 1], 2), args);
    const { val_meanAbsoluteError: errors, val_recall: recalls } = history.history;
    expect(history.result.best.meanAbsoluteError.value).toBe(Math.min(...errors));
    expect(history.result.best.recall.value).toBe(Math.max(...recalls));
  });

  test('for two inputs, two outputs and a frozen layer, but with each validation score under its own name', async () => {
    function make() {
      const [a, b] = ['a', 'b'].map((name) => tf.input({ shape: [4], name }));
      const frozen = layers.dense({ units: 4, trainable: false }).apply(a);
      const hidden = layers
        .dense({ units: 5, activation: 'tanh' })
        .apply(layers.add().apply([frozen, b]));
      const kind = layers.dense({ units: 3, activation: 'softmax', name: 'kind' }).apply(hidden);
      const size = layers.dense({ units: 1, name: 'size' }).apply(hidden);
      const model = tf.model({ inputs: [a, b], outputs: [kind, size] });
      const loss = ['categoricalCrossentropy', 'meanSquaredError'];
      model.compile({ optimizer: 'adam', loss, metrics: { kind: 'accuracy', size: 'mae' } });
      return seeded(model);
    }
    const [x, y] = [
      { a: xs, b: numbers([23, 4], 3) },
      { kind: ys, size: numbers([23, 1], 4) },
    ];
    const { ours } = await compare(make, x, y, {});

    const { history } = await fit(ours, x, y, { validationData: [x, y] }, ONE);
    const [kind, size] = ours.predict([x.a, x.b]);
    const { categoricalCrossentropy, categoricalAccuracy, mse, meanAbsoluteError } = tf.metrics;
    const [ofKind, ofSize, accuracy, error] = [
      categoricalCrossentropy(y.kind, kind),
      mse(y.size, size),
      categoricalAccuracy(y.kind, kind),
      meanAbsoluteError(y.size, size),
    ].map((each) => each.mean().arraySync());
    expectNear(
      ['loss', 'kind_loss', 'size_loss', 'kind_acc', 'size_mae'].map(
        (name) => history[`val_${name}`][0],
      ),
      [ofKind + ofSize, ofKind, ofSize, accuracy, error],
    );
  });

  test('on two synchronous devices', async () => {
    await compare(
      classifier,
      xs,
      ys,
      { validationSplit: 0.2 },
      { 'cpu-threads': 2, 'sync-sgd': true },
    );
  });

  test("with tfjs's early stopping", async () => {
    const validationData = [numbers([9, 4], 5), oneHot(9, 3, 6)];
    const args = () => ({
      epochs: 40,
      validationData,
      callbacks: tf.callbacks.earlyStopping({ patience: 2 }),
    });
    const { history } = await compare(classifier, xs, ys, args);
    const losses = history.history.val_loss;
    expect(losses.length).toBeLessThan(40);
    const [value, epoch] = [Math.min(...losses), losses.length - 2];
    expect(history.result).toMatchObject({
      reason: 'callback',
      best: { loss: { value, epoch, update: 5 * epoch } },
    });
  });

  test('with callbacks that use the model, set its rate and stop it in an epoch', async () => {
    const seen = new Map();
    function args(model) {
      const notes = seen.set(model, []).get(model);
      const note = (...values) => notes.push(...values, model.predict(xs).dataSync()[0]);
      let current;
      const callbacks = {
        onTrainBegin: () => note(),
        onEpochBegin: (epoch) => note((current = epoch)),
        onBatchBegin: (batch) => note(batch),
        onBatchEnd(batch, logs) {
          note(batch, logs.batch, logs.size, logs.loss, logs.acc);
          model.optimizer.learningRate *= 0.8;
          model.stopTraining = current === 1 && batch === 2;
        },
        onEpochEnd: (epoch, logs) => note(epoch, logs.loss),
        onTrainEnd: () => note(),
      };
      return { callbacks };
    }
    const { ours, theirs, history } = await compare(classifier, xs, ys, args);
    expectNear(seen.get(ours), seen.get(theirs));
    expect(history.result.updates).toBe(8);
  });
});

describe("fitDataset gives model.fitDataset's History and weights", () => {
  const [inputs, targets] = [xs.arraySync(), ys.arraySync()];
  const batches = () => tf.data.array(inputs.map((x, i) => ({ xs: x, ys: targets[i] }))).batch(5);

  test.each([
    [
      'whole epochs',
      batches,
      () => ({ validationData: batches(), classWeight: { 0: 2, 1: 1, 2: 0.5 } }),
    ],
    [
      'epochs that go on in one stream',
      () => batches().repeat(),
      () => ({ batchesPerEpoch: 3, validationData: batches().repeat(), validationBatches: 2 }),
    ],
    [
      'validation tensors',
      batches,
      () => ({ initialEpoch: 1, validationData: [xs, ys], validationBatchSize: 4 }),
    ],
  ])('with %s', async (_, dataset, args) => {
    const [ours, theirs] = [classifier(), classifier()];
    expectSameHistory(
      await fitDataset(ours, dataset(), { epochs: 3, ...args() }, ONE),
      await theirs.fitDataset(dataset(), { epochs: 3, ...args() }),
    );
    expectNear(flatWeights(ours), flatWeights(theirs));
  });
});

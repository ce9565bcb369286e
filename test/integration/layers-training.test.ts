import { writeFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import { beforeAll, describe, expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { loadWeights } from '#dist/index.js';
import { recordingCompiles } from '#dist/models/custom/compile-arguments.js';
import { checkBatch } from '#dist/models/custom/layers-batch.js';
import { describeLayers } from '#dist/models/custom/layers-description.js';
import { treeOf } from '#dist/models/custom/tensor-trees.js';
import { asVariablesModel } from '#dist/models/custom/user-model.js';
import { settleOptimizer } from '#dist/training/tasks/compiled-optimizer.js';
import { Layout } from '#dist/models/layout.js';
import { Optimizer } from '#dist/optimizers/optimizer.js';
import { GpuShards } from '#dist/training/shards/gpu-shards.js';
import { trainingOptions } from '#dist/training/options/all.js';
import * as variants from '../fixtures/models/variants.js';
import { customTrainer } from '../support/api.js';
import { expectClose, tensorsOf } from '../support/compare.js';
import { scratch } from '../support/files.js';
import { recordingLogger } from '../support/groups.js';

const { compiled, dense } = variants;
const { layers, regularizers } = tfl;

beforeAll(() => tf.setBackend('cpu'));

const line = () => ({ xs: tf.tensor([-1, 0, 1, 2, 0.5]), ys: tf.tensor([-1, 1, 3, 5, 2]) });
const valuesOf = (model) => model.getWeights().flatMap((weight) => [...weight.dataSync()]);

/** Trains the model that an expression over the variants makes. */
async function train(variant, options, folder = scratch(), batch = line()) {
  const module = folder.at('model.mjs');
  const from = new URL('../fixtures/models/variants.js', import.meta.url);
  writeFileSync(module, `import * as all from '${from}';\nexport default all.${variant};\n`);
  const run = customTrainer('', { 'model-module': module, ...options }, { data: [batch] }, folder);
  await run.trainer.train();
  return run;
}

async function savedValues(make, path) {
  const model = make();
  await loadWeights(model, path);
  return valuesOf(model);
}

describe('the compiled optimizer', () => {
  test('gives the weights of trainOnBatch, and the log names it', async () => {
    const { lines, model } = await train('adam', { after: '8u' });
    const fitted = variants.adam();
    for (let i = 0; i < 8; i++) await fitted.trainOnBatch(line().xs, line().ys);
    expectClose(await savedValues(variants.adam, model), valuesOf(fitted), 1e-5);
    expect(lines.join('\n')).toMatch(/Using the compiled optimizer: .* 0.05, .* 0.7 0.9 0.01/);
    expect(lines.join('\n')).toMatch(
      /No effect from the compiled metrics mse: there is no validationData/,
    );
  });

  const settle = (model, given, saved) =>
    settleOptimizer(
      describeLayers(model).optimizer,
      given,
      saved,
      'm.js',
      recordingLogger().logger,
    );

  test('yields to either option, and to a saved run that had neither', () => {
    for (const model of [variants.adam(), variants.momentum()]) {
      expect(settle(model, { 'learn-rate': 0.1 })).toEqual({});
      expect(settle(model, { optimizer: 'sgd' })).toEqual({});
      expect(settle(model, {}, {})).toEqual({});
    }
  });

  test('is refused by name if graphgroup lacks it', () => {
    class Clipped extends tf.SGDOptimizer {}
    const custom = compiled([dense(1, { inputShape: [1] })], { optimizer: new Clipped(1) });
    expect(() => settle(custom, {})).toThrow(/optimizer Clipped .* "learn-rate"/);
  });
});

describe('constraints', () => {
  test("hold after each update as tfjs's own define them, on two devices", async () => {
    const options = { after: '6u', 'cpu-threads': 2, 'sync-sgd': true, shards: 9 };
    const { model } = await train('constrained', options);
    const fitted = variants.constrained();
    for (let i = 0; i < 6; i++) {
      await fitted.trainOnBatch(line().xs, line().ys);
      // Writing a weight is what applies its constraint.
      for (const weight of fitted.weights) weight.write(tf.clone(weight.read()));
    }
    expectClose(await savedValues(variants.constrained, model), valuesOf(fitted), 1e-5);
  });

  test('hold in the smoothed weights of an asynchronous run', async () => {
    const options = { after: '20u', 'cpu-threads': 2, 'exponential-smoothing': 0.01 };
    const { data, shape } = (await tensorsOf((await train('constrained', options)).model)).get(
      'dense_2/kernel',
    );
    expectClose(tf.norm(tf.tensor(data, shape), 2, 0).dataSync(), Array(20).fill(1), 1e-6);
  });

  test('are refused for shards on a GPU', () => {
    const layout = new Layout([{ name: 'w', shape: [2], constraint: { kind: 'nonNegative' } }]);
    const optimizer = new Optimizer(defaultsOf(trainingOptions), layout);
    expect(() => new GpuShards({}, optimizer, [])).toThrow(
      /w has a constraint, .* Add --optimizer-offload/,
    );
  });
});

test('the seed decides weights, dropout and noise, also across a resume from the saved config', async () => {
  const options = { seed: 1, 'cpu-threads': 2, 'sync-sgd': true };
  const whole = await train('noisy', { ...options, after: '6u' });
  const { folder, model } = await train('noisy', { ...options, after: '3u' });
  await train('noisy', { after: '6u', 'cpu-threads': 2 }, folder);
  expect(await tensorsOf(model)).toEqual(await tensorsOf(whole.model));
  const other = await train('noisy', { ...options, seed: 2, after: '6u' });
  expect(await tensorsOf(other.model)).not.toEqual(await tensorsOf(whole.model));
});

test("variables that come and go between runs leave the others' state alone", async () => {
  const options = { 'learn-rate': 0.1, 'exponential-smoothing': 1 };
  const whole = await train("variablesNamed(['b'])", { ...options, after: '6u' });
  const { folder, model } = await train("variablesNamed(['a', 'b'])", { ...options, after: '5u' });
  await train("variablesNamed(['b', 'cc'])", { after: '6u' }, folder);
  const tensors = await tensorsOf(model);
  expect(tensors.get('b')).toEqual((await tensorsOf(whole.model)).get('b'));
  expectClose(tensors.get('cc').data, [2 + 0.1], 1e-6);
});

test('a loss that assigns to a trainable variable is refused', () =>
  expect(train('assigning', { after: '2u' })).rejects.toThrow(/assigns to w, which is trainable/));

function twoHeads(args) {
  const input = tfl.input({ shape: [1] });
  const outputs = [dense(1, { name: 'size' }), dense(3, { name: 'kind', activation: 'softmax' })];
  const model = tfl.model({ inputs: input, outputs: outputs.map((layer) => layer.apply(input)) });
  const loss = { size: 'meanSquaredError', kind: 'sparseCategoricalCrossentropy' };
  model.compile({ loss, optimizer: 'sgd', ...args });
  return model;
}
const heads = () => ({ xs: line().xs, ys: { size: line().ys, kind: tf.tensor([0, 1, 2, 2, 1]) } });
const recurrent = (more) => [
  layers.embedding({ inputDim: 4, outputDim: 2, inputLength: 3, maskZero: true }),
  layers.lstm({ units: 1, recurrentInitializer: 'ones', ...more }),
];
const words = () => ({ xs: tf.tensor([1, 2, 0, 3, 0, 0], [2, 3], 'int32'), ys: tf.tensor([1, 0]) });

function lossOf(model, batch) {
  checkBatch(treeOf(batch), describeLayers(model).signature);
  return asVariablesModel(model).loss(batch).dataSync()[0];
}
const fitLoss = async (model, { xs, ys }) => [await model.trainOnBatch(xs, ys)].flat();

describe('the loss', () => {
  const byClass = (classes, actual) =>
    tf.sum(tf.mul(tf.oneHot(tf.reshape(classes, [-1]), 2), actual), 1);
  test.for([
    ['several outputs', twoHeads, heads],
    ['a masked LSTM', () => compiled(recurrent()), words],
    [
      'a function that needs whole numbers',
      () => compiled([dense(1, { inputShape: [3] })], { loss: byClass }),
      () => ({ ...words(), ys: tf.tensor([1, 0], [2], 'int32') }),
    ],
  ])('of %s is that of trainOnBatch', async ([, make, batch]) => {
    const model = make();
    expect(lossOf(model, batch())).toBeCloseTo((await fitLoss(model, batch()))[0], 5);
  });

  test('has each output by its lossWeights', async () => {
    const model = await recordingCompiles(async () => twoHeads({ lossWeights: { kind: 0.25 } }));
    const actual = lossOf(model, heads());
    const [, size, kind] = await fitLoss(model, heads());
    expect(actual).toBeCloseTo(size + 0.25 * kind, 5);
  });

  test('has the regularizer of a recurrent cell', async () => {
    const model = compiled(recurrent({ kernelRegularizer: regularizers.l2({ l2: 0.5 }) }));
    const penalty = 0.5 * tf.sum(tf.square(model.layers[1].getWeights()[0])).dataSync()[0];
    const actual = lossOf(model, words());
    expect(actual).toBeCloseTo((await fitLoss(model, words()))[0] + penalty, 5);
  });

  test('counts examples by their sampleWeight, in slices too, under the compiled Adagrad', async () => {
    const batch = { ...line(), sampleWeight: tf.tensor([0, 0, 2, 1, 2]) };
    const options = { after: '4u', 'cpu-threads': 2, 'sync-sgd': true };
    const { model } = await train('adagrad', options, scratch(), batch);
    const fitted = variants.adagrad();
    const repeated = [line().xs, line().ys].map((all) => tf.gather(all, [2, 2, 3, 4, 4]));
    for (let i = 0; i < 4; i++) await fitted.trainOnBatch(...repeated);
    expectClose(await savedValues(variants.adagrad, model), valuesOf(fitted), 1e-5);
  });
});

describe('what cannot be honoured is refused by name', () => {
  const withKind = (kind) => ({ ys: { size: line().ys, kind } });
  test.for([
    [() => ({ classWeight: line().ys }), /Nothing would read its "classWeight"/],
    [
      () => ({ ys: { ...heads().ys, age: line().ys } }),
      /ys has "age", but the model has size, kind/,
    ],
    [() => ({ ys: line().ys }), /ys must have one value for each of size, kind/],
    [
      () => ({ xs: tf.ones([5, 2]) }),
      /xs for \w+ has shape \[5, 2\], but the model needs \[\*, 1\]/,
    ],
    [
      () => withKind(tf.ones([5, 3])),
      /ys for kind has shape \[5, 3\], .* \[\*, 1\]. Give class numbers/,
    ],
    [
      () => withKind(tf.tensor([0, 1, 2, 3, 0])),
      /ys for kind has 3, but its classes are .* 0 to 2/,
    ],
    [() => ({ sampleWeight: tf.ones([5, 2]) }), /sampleWeight for size has shape \[5, 2\]/],
  ])('in a batch: %#', ([change, cause]) => {
    expect(() => lossOf(twoHeads(), { ...heads(), ...change() })).toThrow(cause);
  });

  class Rounded extends tfl.constraints.nonNeg().constructor {
    apply = tf.round;
  }
  const stateful = {
    units: 1,
    recurrentInitializer: 'ones',
    stateful: true,
    batchInputShape: [2, 3, 1],
    name: 'memory',
  };
  test.for([
    [() => twoHeads({ sampleWeightMode: 'temporal' }), /"sampleWeightMode" in compile/],
    [() => compiled([layers.simpleRNN(stateful)]), /layer memory is stateful/],
    [
      () => compiled([dense(1, { inputShape: [1], biasConstraint: new Rounded() })]),
      /dense_1\/bias has the constraint Rounded/,
    ],
    [() => tfl.sequential({ layers: [dense(1, { inputShape: [1] })] }), /must be compiled/],
  ])('in a model: %#', async ([make, cause]) => {
    const model = await recordingCompiles(async () => make());
    expect(() => describeLayers(model)).toThrow(cause);
  });
});

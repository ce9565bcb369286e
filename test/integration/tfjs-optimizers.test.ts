// Each update rule beside the tfjs optimizer that it stands for.
import { writeFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import { beforeAll, describe, expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { loadWeights } from '#dist/index.js';
import { namedWeights } from '#dist/models/custom/layers-model.js';
import { describeOptimizer } from '#dist/models/custom/optimizer-description.js';
import { readOptimizerState, writeOptimizerState } from '#dist/models/custom/optimizer-state.js';
import { Layout } from '#dist/models/layout.js';
import { flatKernels, plainKernels } from '#dist/optimizers/kernels.js';
import { Optimizer } from '#dist/optimizers/optimizer.js';
import { fromSavedArrays, toSavedArrays } from '#dist/optimizers/state-by-weight.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { batch, modelWith, OPTIMIZERS } from '../fixtures/models/optimized.js';
import { customTrainer } from '../support/api.js';
import { expectClose } from '../support/compare.js';
import { scratch } from '../support/files.js';

beforeAll(() => tf.setBackend('cpu'));

const valuesOf = (model) => model.getWeights().flatMap((weight) => [...weight.dataSync()]);

function setRate({ optimizer }, rate) {
  if (optimizer.setLearningRate) optimizer.setLearningRate(rate);
  else optimizer.learningRate = rate;
}

/** One update at each of the rates, by tfjs. */
async function byTfjs(model, rates) {
  const { xs, ys } = batch();
  for (const rate of rates) {
    setRate(model, rate);
    await model.trainOnBatch(xs, ys);
  }
  return model;
}

/** The same by the update rule, which takes over the state of the model's optimizer and hands it back. */
async function byRule(model, rates, given = {}, kernels = flatKernels()) {
  const { xs, ys } = batch();
  const named = namedWeights(model);
  const layout = new Layout(
    [...named].map(([name, { shape, trainable }]) => ({ name, shape, isState: !trainable })),
  );
  const { options } = describeOptimizer(model.optimizer);
  const all = { ...defaultsOf(trainingOptions), 'clip-norm': 0, ...options, ...given };
  const optimizer = new Optimizer(all, layout);
  const [weights, gradient, snapshot] = [0, 1, 2].map(() => new Float32Array(layout.size));
  for (const { name, begin } of layout.slots) weights.set(named.get(name).read().dataSync(), begin);
  const before = await readOptimizerState(model);
  optimizer.load(toSavedArrays(before, layout), weights);

  for (const [updatesBefore, rate] of rates.entries()) {
    const { grads } = tf.variableGrads(
      () => tf.losses.meanSquaredError(ys, model.apply(xs)),
      model.trainableWeights.map((weight) => weight.read()),
    );
    for (const { name, begin } of layout.slots)
      gradient.set(grads[named.get(name).name]?.dataSync() ?? [], begin);
    const facts = { rate, updatesBefore, gradientNorm: 1, labels: 1 };
    for (const step of optimizer.nextStep(facts, 0)) {
      const arrays = Object.entries({ weights, gradient, snapshot, ...optimizer.arrays });
      const parts = arrays.map(([key, array]) => [key, array.subarray(step.begin, step.end)]);
      kernels.applyStep(Object.fromEntries(parts), step);
    }
    for (const [name, { data, shape }] of layout.toArrays(weights))
      named.get(name).write(tf.tensor(data.slice(), shape));
  }
  expect(weights.every(Number.isFinite)).toBe(true);
  const iterations = before.iterations + rates.length;
  writeOptimizerState(model, fromSavedArrays(optimizer.savedArrays(), layout, iterations));
  return model;
}

async function savedAndLoaded(model) {
  let artifacts;
  const keep = tf.io.withSaveHandler(async (given) => void (artifacts = given));
  await model.save(keep, { includeOptimizer: true });
  return tfl.loadLayersModel(tf.io.fromMemory(artifacts));
}

const RATES = [0.02, 0.05, 0, 0.01];

describe.for(Object.keys(OPTIMIZERS))('%s', (name) => {
  const expected = async (turns) =>
    valuesOf(await byTfjs(modelWith(name), Array.from({ length: turns }, () => RATES).flat()));

  test('gives the weights of trainOnBatch while the rate changes', async () => {
    for (const kernels of [plainKernels, flatKernels()]) {
      const model = await byRule(modelWith(name), [...RATES, ...RATES], {}, kernels);
      expectClose(valuesOf(model), await expected(2), 1e-5);
    }
  });

  test('takes turns with tfjs on one state', async () => {
    const model = modelWith(name);
    for (const train of [byRule, byTfjs, byRule, byTfjs]) await train(model, RATES);
    expectClose(valuesOf(model), await expected(4), 1e-5);
    expect(model.optimizer.iterations).toBe(16);
  });

  // tfjs cannot save Adamax.
  if (name === 'adamax') return;
  test('leaves a state that tfjs saves and loads', async () => {
    const loaded = await savedAndLoaded(await byRule(modelWith(name), RATES));
    await byTfjs(loaded, RATES);
    expectClose(valuesOf(await byRule(loaded, RATES)), await expected(3), 1e-5);
  });
});

test('the rate and the momentum are those that tfjs computes with, whatever its fields say', () => {
  const optimizer = tf.train.momentum(0.1, 0.9);
  optimizer.learningRate = 0.5;
  optimizer.setMomentum(0.5);
  const { options } = describeOptimizer(optimizer);
  expect(options).toMatchObject({ 'learn-rate': 0.1, 'optimizer-params': [0.9] });
  optimizer.setLearningRate(0.3);
  expect(describeOptimizer(optimizer).options['learn-rate']).toBe(0.3);
});

test('the state of another rule is not written, and writing leaks no tensor', async () => {
  const model = await byTfjs(modelWith('rmsprop'), RATES);
  const state = await readOptimizerState(model);
  await byRule(model, RATES, { optimizer: 'adam', 'optimizer-params': [] });
  expect(await readOptimizerState(model)).toEqual(state);
  const { numTensors } = tf.memory();
  writeOptimizerState(model, state);
  expect(tf.memory().numTensors).toBe(numTensors);
});

test('groups give each tensor the steps of its own optimizer', async () => {
  const groups = [
    { match: 'dense_1/kernel', optimizer: 'centered-rmsprop', rho: 0.8, momentum: 0.5 },
    { match: 'dense_1/bias', optimizer: 'rmsprop', momentum: 0 },
    { match: 'dense_3/kernel', optimizer: 'adamax', betas: [0.6, 0.7], 'rate-decay': 0.2 },
    { match: 'dense_3/bias', optimizer: 'adadelta', rho: 0.5, epsilon: 0.01 },
  ];
  const optimizers = [
    tf.train.rmsprop(0.02, 0.8, 0.5, null, true),
    tf.train.rmsprop(0.02),
    tf.train.adamax(0.02, 0.6, 0.7, null, 0.2),
    tf.train.adadelta(0.02, 0.5, 0.01),
  ];
  const { xs, ys } = batch();
  const model = modelWith('sgd');
  const variables = model.trainableWeights.map((weight) => weight.read());
  for (let i = 0; i < 5; i++) {
    const loss = () => tf.losses.meanSquaredError(ys, model.apply(xs));
    const { grads } = tf.variableGrads(loss, variables);
    variables.forEach(({ name }, k) => optimizers[k].applyGradients({ [name]: grads[name] }));
  }
  const ours = await byRule(modelWith('sgd'), Array(5).fill(0.02), { 'parameter-groups': groups });
  expectClose(valuesOf(ours), valuesOf(model), 1e-5);
});

describe('a run of a compiled model', () => {
  async function train(name, after, folder = scratch()) {
    const module = folder.at('model.mjs');
    const from = new URL('../fixtures/models/optimized.js', import.meta.url);
    writeFileSync(
      module,
      `import { modelWith } from '${from}';\nexport default () => modelWith('${name}');\n`,
    );
    const run = customTrainer('', { 'model-module': module, after }, { data: [batch()] }, folder);
    await run.trainer.train();
    const model = modelWith(name);
    await loadWeights(model, run.model);
    return valuesOf(model);
  }

  async function expectFitAndResume(name) {
    const fitted = modelWith(name);
    await fitted.fit(batch().xs, batch().ys, { epochs: 8, shuffle: false, verbose: 0 });
    const folder = scratch();
    await train(name, '3u', folder);
    const resumed = await train(name, '8u', folder);
    expectClose(resumed, valuesOf(fitted), 1e-5);
    expect(resumed).toEqual(await train(name, '8u'));
  }

  const title = 'under %s gives the weights of model.fit, and resumes exactly';
  test.for(['centered-rmsprop', 'adamax'])(title, expectFitAndResume);
  test.for(['momentum', 'nesterov', 'rmsprop', 'adadelta'])(
    title,
    { tags: ['long'] },
    expectFitAndResume,
  );
});

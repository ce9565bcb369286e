// What `fit` does beyond tfjs's method: files, signals, modules and refusals.
import { readdirSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { fit, fitDataset, loadWeights } from '#dist/index.js';
import createOwn from '../fixtures/models/own-code.js';
import { testFile } from '../support/api.js';
import { scratch } from '../support/files.js';
import {
  classifier,
  expectNear,
  expectSameHistory,
  flatWeights,
  numbers,
  ONE,
  oneHot,
  seeded,
} from '../support/fit.js';
import { recordingLogger } from '../support/groups.js';

const [xs, ys] = [numbers([23, 4]), oneHot(23, 3)];

test('a run writes no file, passes over a model.npz, and leaves no tensor', async () => {
  const folder = scratch({ 'model.npz': 'of another run', 'model.npz.yml': 'learn-rate: 9' });
  const [model, start] = [classifier({ optimizer: 'sgd' }), process.cwd()];
  const tensors = tf.memory().numTensors;
  process.chdir(folder.at('.'));
  try {
    const { history } = await fit(
      model,
      xs,
      ys,
      { epochs: 5, batchSize: 8, validationSplit: 0.2 },
      { 'cpu-threads': 2 },
    );
    expect(history.loss.at(-1)).toBeLessThan(history.loss[0]);
  } finally {
    process.chdir(start);
  }
  expect(readdirSync(folder.at('.')).toSorted()).toEqual(['model.npz', 'model.npz.yml']);
  expect(tf.memory().numTensors).toBe(tensors);
});

test('a shuffled run that is stopped within an epoch resumes exactly, with its rate and its best model', async () => {
  const file = scratch().at('model.npz');
  const run = (model, options, onBatchEnd) => {
    const onEpochBegin = (epoch) => void (model.optimizer.learningRate = 0.05 / (1 + epoch));
    const args = {
      epochs: 4,
      batchSize: 5,
      validationSplit: 0.2,
      callbacks: { onEpochBegin, onBatchEnd },
    };
    return fit(model, xs, ys, args, { ...ONE, seed: 3, ...options });
  };
  const [whole, stopped, resumed, best] = [0, 1, 2, 3].map(() => classifier());
  const { history } = await run(whole);

  const [stopping, saving] = [new AbortController(), { model: file, 'keep-best': true }];
  let batches = 0;
  const first = await run(
    stopped,
    { ...saving, signal: stopping.signal },
    () => ++batches === 6 && stopping.abort(),
  );
  expect(first).toMatchObject({ epoch: [0], result: { reason: 'signal', updates: 6 } });
  const second = await run(resumed, saving);
  expect(second.epoch).toEqual([1, 2, 3]);
  expect(flatWeights(resumed)).toEqual(flatWeights(whole));

  const value = Math.min(...history.val_loss);
  const epoch = history.val_loss.indexOf(value) + 1;
  expect(second.result.best.loss).toEqual({
    value,
    epoch,
    update: 4 * epoch,
    file: `${file}.best-loss.npz`,
  });
  await loadWeights(best, second.result.best.loss.file);
  expectNear(best.evaluate(xs.slice(18), ys.slice(18))[0].dataSync(), [value]);
});

test('code of its own needs a module, which must make the same model', async () => {
  const [ours, theirs] = [seeded(createOwn()), seeded(createOwn())];
  const args = { epochs: 2, batchSize: 5, shuffle: false, validationSplit: 0.2 };
  await expect(fit(ours, xs, ys, args)).rejects.toThrow(
    /The loss fourthPower is a custom function.*"model-module"/,
  );
  const options = { ...ONE, 'model-module': testFile('fixtures/models/own-code.js') };
  const history = await fit(ours, xs, ys, args, options);
  expectSameHistory(history, await theirs.fit(xs, ys, args));
  // Nothing says whether a larger gap is better.
  expect(Object.keys(history.result.best)).toEqual(['loss']);

  await expect(fit(createOwn(3), xs, ys, args, options)).rejects.toThrow(
    /not the model that was given to fit: .* has factor 2 there, not 3/,
  );
  ours.compile({ loss: 'meanSquaredError', optimizer: 'sgd' });
  await expect(fit(ours, xs, ys, args, ONE)).rejects.toThrow(
    /Scale is a custom class.*"model-module"/,
  );
});

test('weights that a callback sets stay if it stops the run, and are refused if it does not', async () => {
  const model = classifier();
  const [start, values] = [model.getWeights().map((weight) => weight.clone()), flatWeights(model)];
  const restoring = (stops) => ({
    epochs: 3,
    callbacks: {
      onEpochEnd() {
        model.setWeights(start);
        model.stopTraining = stops;
      },
    },
  });
  await fit(model, xs, ys, restoring(true), ONE);
  expect(flatWeights(model)).toEqual(values);
  await expect(fit(model, xs, ys, restoring(false), ONE)).rejects.toThrow(
    "A callback has changed the model's weights",
  );
});

test.each(['in memory', 'just after a save'])(
  'a dataset that fails %s leaves what was trained in the model',
  async (when) => {
    const [ours, theirs] = [classifier(), classifier()];
    const dataset = [
      { xs, ys },
      { xs, ys },
    ];
    const options = when === 'in memory' ? ONE : { ...ONE, model: scratch().at('model.npz') };
    await expect(
      fitDataset(ours, dataset, { batchesPerEpoch: 2, epochs: 2 }, options),
    ).rejects.toThrow('The dataset has ended after 2 batches');
    await theirs.fit(xs, ys, { epochs: 2 });
    expectNear(flatWeights(ours), flatWeights(theirs));
  },
);

test('no epochs train nothing, and an unknown argument gets a warning', async () => {
  const [model, { logger, lines }] = [classifier(), recordingLogger()];
  const before = flatWeights(model);
  const history = await fit(model, xs, ys, { epochs: 0, epoch: 5 }, { ...ONE, logger });
  expect([history.epoch, flatWeights(model)]).toEqual([[], before]);
  expect(lines.join('\n')).toContain('fit has no argument "epoch"');
});

test.each([
  [{ batchSize: 0 }, {}, '"batchSize" must be a whole number of at least 1, not 0'],
  [{ validationSplit: 20 }, {}, '"validationSplit" must be at least 0 and less than 1'],
  [{ validationSplit: 0.99 }, {}, 'leaves none of the 23 examples'],
  [
    { validationData: [xs, numbers([23, 2])] },
    {},
    /^validationData: ys for .* has shape \[23, 2\]/,
  ],
  [{ validationData: [xs, oneHot(5, 3)] }, {}, /^validationData: Every tensor/],
  [{ classWeight: { 0: 1, 1: 2 } }, {}, 'classWeight has no number for the class 2'],
  [{ stepsPerEpoch: 3 }, {}, 'use fitDataset with batchesPerEpoch'],
  [{}, { 'keep-best': true }, 'give fit the option "model" too'],
  [{}, { threads: 2 }, 'Unknown option "threads"'],
])(
  'wrong arguments %# are refused, and the model can still be trained',
  async (args, options, message) => {
    const model = classifier();
    await expect(fit(model, xs, ys, args, options)).rejects.toThrow(message);
    expect((await model.fit(xs, ys)).epoch).toEqual([0]);
  },
);

test("a callback scales the rate of the options, and a resumed run has its last epoch's change", async () => {
  const options = { ...ONE, model: scratch().at('model.npz'), 'learn-rate': 0.08 };
  const { logger, lines } = recordingLogger();
  const rates = [];
  function run(args) {
    const model = classifier();
    const callbacks = {
      onEpochBegin(epoch) {
        if (epoch === args.failsAt) throw new Error('The end');
        rates.push(model.optimizer.learningRate);
      },
      onEpochEnd: () => void (model.optimizer.learningRate /= 2),
    };
    return fit(
      model,
      xs,
      ys,
      { epochs: 4, initialEpoch: args.initialEpoch, callbacks },
      { ...options, logger },
    );
  }
  await expect(run({ failsAt: 2 })).rejects.toThrow('The end');
  await expect(run({ initialEpoch: 3 })).rejects.toThrow('has only 2 whole epochs');
  await run({});
  expect(rates).toEqual([0.08, 0.04, 0.02, 0.01]);
  expect(lines.join('\n')).toMatch(/Resuming .* after 2 whole epochs/);
});

test('a second call with the same file goes on from the object, and keeps the best model', async () => {
  const options = { ...ONE, model: scratch().at('model.npz'), 'keep-best': true };
  const [ours, theirs] = [classifier(), classifier()];
  const args = { epochs: 2, shuffle: false, validationData: [xs, ys] };
  const first = await fit(ours, xs, ys, args, options);
  await theirs.fit(xs, ys, args);
  for (const model of [ours, theirs])
    seeded(model).compile({
      loss: 'categoricalCrossentropy',
      optimizer: tf.train.adam(0.001),
      metrics: ['acc'],
    });
  const second = await fit(ours, xs, ys, args, options);
  expectSameHistory(second, await theirs.fit(xs, ys, args));
  expect(second.result).toMatchObject({ updates: 4, best: { loss: first.result.best.loss } });
});

test('an optimizer with a method of its own is refused', async () => {
  const model = classifier();
  model.optimizer.applyGradients = () => {};
  await expect(fit(model, xs, ys, {}, ONE)).rejects.toThrow('Adam (with its own applyGradients)');
});

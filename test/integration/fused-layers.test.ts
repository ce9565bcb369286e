// The reference is always tfjs's own layer, on its own CPU backend.
import * as tf from '@tensorflow/tfjs-core';
import { initializers, input, layers, model, regularizers } from '@tensorflow/tfjs-layers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { loadWeights } from '#dist/index.js';
import { fuseLayers } from '#dist/models/custom/fused-layers.js';
import { withQuickOrthogonal } from '#dist/models/custom/quick-orthogonal.js';
import createClassifier from '../fixtures/models/recurrent.js';
import { customTrainer } from '../support/api.js';
import { fallbacks, instructionSets, onBackend } from '../support/backends.js';
import { randomTensor } from '../support/backends.js';
import { expectClose } from '../support/compare.js';

const BATCH = 5;
const STEPS = 4;
const WORDS = 7;
const [NATIVE] = instructionSets;

/** The default initializer needs chained ops, and every weight is overwritten anyway. */
const sized = (args) => ({ units: 9, recurrentInitializer: 'zeros', ...args });
const lstm = (args) => layers.lstm(sized(args));
const gru = (args) => layers.gru(sized(args));
const simpleRNN = (args) => layers.simpleRNN(sized(args));
const embedding = (args) => layers.embedding({ inputDim: WORDS, outputDim: 6, ...args });
const both = (layer, mergeMode) => layers.bidirectional({ layer, mergeMode });
const through = (x, ...chain) => chain.reduce((y, layer) => layer.apply(y), x);
const masked = (words, ...chain) => through(words, embedding({ maskZero: true }), ...chain);
const everything = { returnSequences: true, returnState: true };
const dropouts = { dropout: 0.3, recurrentDropout: 0.4 };

/** Padding before, after and between the words, and alone. */
// prettier-ignore
const TEXTS = [[1, 2, 1, 6], [0, 0, 3, 1], [5, 2, 0, 0], [0, 0, 0, 0], [3, 0, 3, 2]];

/** Gives another mask at each call for a rate, as a random one would, in whatever order the rates come. */
function countingDropout() {
  const calls = new Map();
  return (ones, rate) => {
    calls.set(rate, (calls.get(rate) ?? 0) + 1);
    return tf.dropout(ones, rate, undefined, 10 * rate + calls.get(rate));
  };
}

/** Each makes outputs from `words`, from `numbers` of [steps, 3], or from a `state` of 9 numbers. */
// prettier-ignore
const COVERED = {
  ...Object.fromEntries(Object.entries({ lstm, gru, simpleRNN }).flatMap(([name, make]) => Object.entries({
    'after an embedding': ({ words }) => through(words, embedding(), make()),
    'with other activations and no bias': ({ numbers }) =>
      make({ activation: 'relu', recurrentActivation: 'sigmoid', useBias: false, ...everything }).apply(numbers),
    'backwards under a mask': ({ words }) => masked(words, make({ goBackwards: true, ...everything })),
    'with dropout under a mask': ({ words }) => masked(words, make({ ...dropouts, ...everything })),
    'with its own dropout function': ({ numbers }) => make({ ...dropouts, dropoutFunc: countingDropout() }).apply(numbers),
    'as encoder and decoder': ({ words, numbers }) => {
      const [, ...initialState] = make({ returnState: true }).apply(numbers);
      return make({ returnSequences: true }).apply(masked(words), { initialState });
    },
  }).map(([variant, build]) => [`${name} ${variant}`, build]))),
  ...Object.fromEntries(['concat', 'sum', 'ave', 'mul', null].map((mode) => [
    `both directions, merged by ${mode}`, ({ words }) => masked(words, both(lstm({ returnSequences: true }), mode)),
  ])),
  'both directions from given states': ({ numbers, state }) =>
    both(gru({ returnSequences: true }), 'concat').apply(numbers, { initialState: [state, layers.dense({ units: 9 }).apply(state)] }),
  'stacked layers': ({ words }) => masked(words, lstm({ returnSequences: true }), both(gru({ units: 3 }), 'concat')),
  'stacked cells from given states': ({ words, state }) => {
    const cell = [layers.lstmCell(sized()), layers.gruCell(sized({ units: 4 }))];
    const initialState = [4, 9, 9].map((units) => layers.dense({ units }).apply(state));
    return layers.rnn({ cell, returnSequences: true }).apply(masked(words), { initialState });
  },
  'stacked cells with their states': ({ words }) =>
    masked(words, layers.rnn({ cell: [layers.simpleRNNCell(sized({ units: 4 })), layers.lstmCell(sized())], ...everything })),
  'both directions with their states': ({ words }) => masked(words, both(lstm(everything), 'concat')),
  'a shared layer and a shared embedding': ({ words }) => {
    const vectors = embedding({ embeddingsRegularizer: regularizers.l2({ l2: 0.1 }) }).apply(words);
    const shared = lstm({ units: 6, returnSequences: true });
    return layers.add().apply([vectors, through(vectors, shared, shared)]);
  },
  'a repeated vector, and a dense layer at each step': ({ numbers }) =>
    through(numbers, gru(), layers.repeatVector({ n: 3 }), lstm({ returnSequences: true }),
      layers.timeDistributed({ layer: layers.dense({ units: 2, activation: 'softmax' }) })),
  'a frozen embedding': ({ words }) => through(words, embedding({ trainable: false }), gru()),
  'a nested model': ({ numbers }) => {
    const inputs = input({ shape: [STEPS, 3] });
    return model({ inputs, outputs: lstm().apply(inputs) }).apply(numbers);
  },
  'a dropout rate of 1': ({ numbers }) => lstm({ dropout: 1, recurrentDropout: 1 }).apply(numbers),
};

class DoubledLstm extends lstm().constructor {
  call(inputs, kwargs) {
    return tf.mul(super.call(inputs, kwargs), 2);
  }
}

// prettier-ignore
const LEFT_TO_TFJS = {
  'a subclass': ({ numbers }) => new DoubledLstm(sized()).apply(numbers),
  'an activation that the kernel lacks': ({ numbers }) => gru({ activation: 'softsign' }).apply(numbers),
  'a bare cell with dropout': ({ numbers }) => layers.rnn({ cell: layers.gruCell(sized(dropouts)) }).apply(numbers),
};

function modelOf(build, dtype = 'int32') {
  const inputs = {
    words: input({ shape: [STEPS], dtype }),
    numbers: input({ shape: [STEPS, 3] }),
    state: input({ shape: [9] }),
  };
  const made = model({ inputs: Object.values(inputs), outputs: build(inputs) });
  made.weights.forEach((weight, i) => weight.write(tf.mul(randomTensor(weight.shape, i), 0.7)));
  return made;
}

/** A training step's outputs and gradients, and then a prediction. */
function resultsOf(made, texts = TEXTS) {
  // Every seed that tfjs draws is then the same, however many masks it makes and does not use.
  vi.spyOn(Math, 'random').mockReturnValue(0.25);
  const words = tf.tensor(texts, undefined, made.inputs[0].dtype);
  const batch = [words, randomTensor([BATCH, STEPS, 3], 50), randomTensor([BATCH, 9], 51)];
  const variables = made.trainableWeights.map((weight) => weight.read());
  let outputs;
  const { grads } = tf.variableGrads(() => {
    const ys = [made.apply(batch, { training: true })].flat();
    outputs = ys.map((y) => Float32Array.of(...y.shape, ...y.dataSync()));
    const terms = ys.map((y, i) => tf.sum(tf.mul(y, randomTensor(y.shape, 60 + i))));
    return [...terms, ...made.calculateLosses()].reduce((total, term) => tf.add(total, term));
  }, variables);
  const later = [...variables.map(({ name }) => grads[name]), ...[made.apply(batch)].flat()];
  return [...outputs, ...later.map((tensor) => tensor.dataSync())];
}

function fused(made) {
  fuseLayers(made);
  return made;
}

/** Returns the kernels that ran in JavaScript. */
async function expectAsTfjs(make, texts) {
  const expected = await onBackend('cpu', () => resultsOf(make(), texts));
  let notes;
  const actual = await onBackend(NATIVE, () => {
    // The list in `fallbacks` has each kernel only once.
    notes = vi.spyOn(tf.backend(), 'noteFallback').mockImplementation(() => {});
    return resultsOf(fused(make()), texts);
  });
  expect(actual).toHaveLength(expected.length);
  expected.forEach((values, i) => expectClose(actual[i], values, 2e-5, `result ${i}`));
  return notes.mock.calls.flat();
}

afterEach(() => vi.restoreAllMocks());

test.for(Object.keys(COVERED))(
  "%s has tfjs's results, with no kernel in JavaScript",
  async (name) => {
    expect(await expectAsTfjs(() => modelOf(COVERED[name]))).toEqual([]);
  },
);

test.for(Object.keys(LEFT_TO_TFJS))("%s keeps tfjs's own steps", async (name) => {
  expect(await expectAsTfjs(() => modelOf(LEFT_TO_TFJS[name]))).toContain('Unpack');
});

test('words that are given as floats lose their fractions, but only 0 is masked', async () => {
  const make = () => modelOf(COVERED['stacked layers'], 'float32');
  expect(await expectAsTfjs(make, TEXTS.with(0, [0.5, 2.9, -0.5, 6.5]))).toEqual([]);
});

test("a hard sigmoid has tfjs's slope at and beyond its corners", async () => {
  await expectAsTfjs(() => {
    const made = modelOf(({ numbers }) =>
      simpleRNN({ units: 4, activation: 'hardSigmoid' }).apply(numbers),
    );
    const [kernel, recurrentKernel, bias] = made.weights;
    for (const weight of [kernel, recurrentKernel]) weight.write(tf.zeros(weight.shape));
    bias.write(tf.tensor([-2.6, -2.5, 2.5, 2.6]));
    return made;
  });
});

test.for([WORDS, -1])('the word %d is refused with the range of the embedding', async (word) => {
  const build = ({ words }) => through(words, embedding({ name: 'table' }), lstm());
  const run = () => resultsOf(fused(modelOf(build)), TEXTS.with(1, [1, word, 1, 1]));
  await expect(onBackend(NATIVE, run)).rejects.toThrow(
    `The embedding table was given ${word}, but its inputDim allows only the numbers from 0 to 6`,
  );
});

test('a step leaves no tensor behind', async () => {
  const made = await onBackend(NATIVE, () =>
    fused(modelOf(COVERED['gru with dropout under a mask'])),
  );
  const before = tf.backend().numDataIds();
  await onBackend(NATIVE, () => resultsOf(made));
  expect(tf.backend().numDataIds()).toBe(before);
  expect(fallbacks[NATIVE]).toEqual([]);
});

test('two devices train to the weights of trainOnBatch, with no kernel in JavaScript', async () => {
  await tf.setBackend('cpu');
  const batch = {
    xs: tf.tensor(TEXTS, undefined, 'int32'),
    ys: tf.tensor([1, 0, 1, 0, 0], [5, 1]),
  };
  const options = { after: '4u', backend: 'native', 'cpu-threads': 2, 'sync-sgd': true };
  const run = customTrainer('models/recurrent.js', options, { data: [batch] });
  await run.trainer.train();
  expect(run.lines.join('\n')).not.toMatch(/in JavaScript/);

  const [loaded, fitted] = [createClassifier(), createClassifier()];
  await loadWeights(loaded, run.model);
  for (let i = 0; i < 4; i++) await fitted.trainOnBatch(batch.xs, batch.ys);
  for (const [i, weight] of fitted.getWeights().entries())
    expectClose(loaded.getWeights()[i].dataSync(), weight.dataSync(), 1e-5);
  expect(loaded.layers.filter((layer) => Object.hasOwn(layer, 'call'))).toEqual([]);
});

describe('the quick orthogonal initializer', () => {
  // tfjs's own needs these chained ops, which only @tensorflow/tfjs brings.
  for (const name of ['stridedSlice', 'sign', 'transpose', 'reshape'])
    tf.Tensor.prototype[name] = function (...args) {
      return Reflect.get(tf, name)(this, ...args);
    };
  tf.Tensor.prototype.flatten = function () {
    return tf.reshape(this, [-1]);
  };
  const make = (shape) => initializers.orthogonal({ gain: 2, seed: 3 }).apply(shape);

  // prettier-ignore
  test.for([[5, 20], [20, 5], [6, 6], [2, 3, 4]])("gives tfjs's matrix, case %#", async (shape) => {
    await tf.setBackend('cpu');
    const quick = await withQuickOrthogonal(async () => make(shape));
    expect(quick.shape).toEqual(shape);
    expectClose(quick.dataSync(), make(shape).dataSync(), 2e-5);
  });
});

// What the fused dense, convolutional and dropout layers do beyond giving tfjs's numbers, which layer-kernels.test.ts checks.
import * as tf from '@tensorflow/tfjs-core';
import { input, layers, metrics, model, regularizers, sequential } from '@tensorflow/tfjs-layers';
import { afterEach, expect, test, vi } from 'vitest';
import { fuseLayers } from '#dist/models/custom/fused-layers.js';
import { instructionSets, onBackend, randomTensor } from '../support/backends.js';
import { expectClose } from '../support/compare.js';

const [NATIVE] = instructionSets;
const ROWS = 4;

const relu = { activation: 'relu' } as const;
const classifier = () => layers.dense({ units: 10, activation: 'softmax' });
const convolution = (filters, args?) => layers.conv2d({ filters, kernelSize: 3, ...relu, ...args });

// prettier-ignore
const MODELS = {
  dense: () => [layers.dense({ inputShape: [784], units: 32, ...relu }), layers.dense({ units: 16, ...relu }), classifier()],
  convolutional: () => [
    convolution(32, { inputShape: [28, 28, 1] }), convolution(32), layers.maxPooling2d({ poolSize: 2 }),
    convolution(64), convolution(64), layers.maxPooling2d({ poolSize: 2 }),
    layers.flatten(), layers.dropout({ rate: 0.25 }),
    layers.dense({ units: 16, ...relu }), layers.dropout({ rate: 0.5 }), classifier(),
  ],
};

function fused(made) {
  fuseLayers(made);
  return made;
}

function gradientsOf(made, lossOf) {
  const variables = made.trainableWeights.map((weight) => weight.read());
  const { grads } = tf.variableGrads(lossOf, variables);
  return variables.map(({ name }) => grads[name]);
}

afterEach(() => vi.restoreAllMocks());

test.for(Object.keys(MODELS))(
  'a step of the %s model and its accuracy need no JavaScript kernel, nor a gradient for the inputs',
  (name) =>
    onBackend(NATIVE, () => {
      const made = sequential({ layers: MODELS[name]() }) as any;
      made.compile({ loss: 'categoricalCrossentropy', optimizer: 'sgd' });
      fuseLayers(made);
      const xs = randomTensor([ROWS, ...made.inputs[0].shape.slice(1)], 1);
      const ys = tf.cast(tf.oneHot([3, 0, 9, 3], 10), 'float32');
      const backend: any = tf.backend();
      const notes = vi.spyOn(backend, 'noteFallback');
      const backward = vi.spyOn(backend.addon, 'convolveBackward');
      // tfjs's own dropout draws its mask into one of these, in no kernel.
      const buffers = vi.spyOn(tf.TensorBuffer.prototype, 'toTensor');
      gradientsOf(made, () => {
        const guesses = made.apply(xs, { training: true });
        tf.mean(metrics.categoricalAccuracy(ys, guesses));
        tf.mean(metrics.binaryAccuracy(ys, guesses));
        tf.mean(metrics.sparseCategoricalAccuracy(tf.ones([ROWS, 1]), guesses));
        return tf.mean(made.model.lossFunctions[0](ys, guesses));
      });
      expect(notes.mock.calls).toEqual([]);
      expect(buffers).not.toHaveBeenCalled();
      const hasDx = backward.mock.calls.map((args) => args[4] !== undefined);
      expect(hasDx).toEqual([...Array(made.weights.length / 2 - 1).fill(true), false]);
    }),
);

test('a shared, a frozen and a regularized layer have the gradients that tfjs gives them', async () => {
  const run = (prepare) => {
    const x = input({ shape: [5] });
    const kernelRegularizer = regularizers.l2({ l2: 0.1 });
    const shared = layers.dense({ units: 5, ...relu, kernelRegularizer });
    const frozen = layers.dense({ units: 5, activation: 'tanh', trainable: false });
    const first: any = shared.apply(x);
    const outputs: any = layers.add().apply([first, shared.apply(frozen.apply(first)) as any]);
    const made = prepare(model({ inputs: x, outputs }));
    made.weights.forEach((weight, i) => weight.write(randomTensor(weight.shape, i)));
    const xs = randomTensor([ROWS, 5], 9);
    const lossOf = (inputs) => tf.add(tf.sum(made.apply(inputs)), made.calculateLosses()[0]);
    const gradients = [...gradientsOf(made, () => lossOf(xs)), tf.grad(lossOf)(xs)];
    return gradients.flatMap((gradient) => [...gradient.dataSync()]);
  };
  const expected = await onBackend('cpu', () => run((made) => made));
  expectClose(await onBackend(NATIVE, () => run(fused)), expected, 2e-5);
});

test('an empty background gives exact zeros, right beside a drawing', () =>
  onBackend(NATIVE, () => {
    const layer = convolution(16, { inputShape: [10, 10, 16], activation: 'linear' });
    const made = fused(sequential({ layers: [layer] }));
    // prettier-ignore
    const image = tf.pad(randomTensor([1, 3, 3, 16], 1), [[0, 0], [3, 4], [4, 3], [0, 0]]);
    const isLit = tf.greater(tf.max(tf.abs(made.apply(image)), -1), 0);
    expect(tf.sum(tf.cast(isLit, 'float32')).dataSync()[0]).toBe(5 * 5);
  }));

test('dropout drops its share anew in each training step, and scales the rest', () =>
  onBackend(NATIVE, () => {
    vi.spyOn(Math, 'random').mockReturnValue(0.5);
    const made = fused(sequential({ layers: [layers.dropout({ inputShape: [2500], rate: 0.2 })] }));
    const ones = tf.ones([ROWS, 2500]);
    const train = (x) => made.apply(x, { training: true });
    const values = train(ones).dataSync();
    expect(new Set(values)).toEqual(new Set([0, 1.25]));
    expect(values.filter((value) => value === 0).length / values.length).toBeCloseTo(0.2, 1.5);
    expect(tf.grad(train)(ones).dataSync()).toEqual(values);
    expect(made.apply(ones).dataSync()).toEqual(ones.dataSync());
    vi.spyOn(Math, 'random').mockReturnValue(0.6);
    expect(train(ones).dataSync()).not.toEqual(values);
  }));

test('spatial dropout drops a channel at every step or at none', () =>
  onBackend(NATIVE, () => {
    const layer = layers.spatialDropout1d({ inputShape: [3, 50], rate: 0.5 });
    const y = fused(sequential({ layers: [layer] })).apply(tf.ones([ROWS, 3, 50]), {
      training: true,
    });
    expect(new Set(tf.sum(y, 1).dataSync())).toEqual(new Set([0, 6]));
  }));

// Small LayersModels that between them have each layer and loss that the native backend is meant to train.
import * as tf from '@tensorflow/tfjs-core';
import { layers, regularizers, sequential } from '@tensorflow/tfjs-layers';
import { randomFloats, randomTensor } from './backends.js';

const ROWS = 13;

const numbers = (shape) => randomTensor([ROWS, ...shape], 7);
const whole = (shape, end) => {
  const values = randomFloats(ROWS * tf.util.sizeFromShape(shape), 8);
  return tf.tensor(
    values.map((value) => Math.floor(Math.abs(value) * end)),
    [ROWS, ...shape],
  );
};
const oneHot = (classes) =>
  tf.tensor(
    Array.from({ length: ROWS }, (_, row) =>
      Array.from({ length: classes }, (__, i) => Number(i === row % classes)),
    ),
  );
const { dense, conv1d, conv2d, dropout, embedding, flatten, batchNormalization } = layers;

// prettier-ignore
export const layersModels = [
  {
    name: 'dense, with categorical cross-entropy',
    loss: 'categoricalCrossentropy',
    batch: () => [numbers([19]), oneHot(11)],
    layers: () => [
      dense({ inputShape: [19], units: 35, activation: 'relu', kernelRegularizer: regularizers.l1l2({}) }),
      dropout({ rate: 0.3, seed: 5 }),
      dense({ units: 21, activation: 'tanh', useBias: false }),
      batchNormalization(),
      dense({ units: 11, activation: 'softmax' }),
    ],
  },
  {
    name: 'dense along a sequence, with mean squared error',
    loss: 'meanSquaredError',
    batch: () => [numbers([3, 5]), numbers([3, 9])],
    layers: () => [dense({ inputShape: [3, 5], units: 17, activation: 'sigmoid' }), dense({ units: 9 })],
  },
  {
    name: 'an embedding, with binary cross-entropy',
    loss: 'binaryCrossentropy',
    batch: () => [whole([9], 53), whole([9], 2)],
    layers: () => [
      embedding({ inputDim: 53, outputDim: 21, inputLength: 9 }),
      layers.globalAveragePooling1d({}),
      dense({ units: 9, activation: 'sigmoid' }),
    ],
  },
  {
    name: 'convolutions over text, with sparse cross-entropy',
    loss: 'sparseCategoricalCrossentropy',
    batch: () => [whole([13], 53), whole([1], 11)],
    layers: () => [
      embedding({ inputDim: 53, outputDim: 5, inputLength: 13 }),
      conv1d({ filters: 9, kernelSize: 3, activation: 'tanh', padding: 'same' }),
      layers.maxPooling1d({ poolSize: 2 }),
      conv1d({ filters: 9, kernelSize: 2, strides: 2 }),
      layers.globalMaxPooling1d({}),
      dense({ units: 11, activation: 'softmax' }),
    ],
  },
  {
    name: 'convolutions over images',
    loss: 'categoricalCrossentropy',
    batch: () => [numbers([9, 8, 1]), oneHot(9)],
    layers: () => [
      conv2d({ inputShape: [9, 8, 1], filters: 3, kernelSize: 3, activation: 'relu', padding: 'same' }),
      batchNormalization(),
      layers.maxPooling2d({ poolSize: 2 }),
      conv2d({ filters: 5, kernelSize: 2, useBias: false }),
      layers.averagePooling2d({ poolSize: 2, strides: 1 }),
      flatten(),
      dense({ units: 9, activation: 'softmax' }),
    ],
  },
  {
    name: 'a strided convolution, pooled globally',
    loss: 'meanSquaredError',
    batch: () => [numbers([5, 6, 2]), numbers([9])],
    layers: () => [
      conv2d({ inputShape: [5, 6, 2], filters: 9, kernelSize: 3, strides: 2, activation: 'sigmoid', padding: 'same' }),
      layers.globalAveragePooling2d({}),
    ],
  },
  {
    name: 'stacked 3 x 3 convolutions',
    loss: 'categoricalCrossentropy',
    batch: () => [numbers([6, 7, 1]), oneHot(9)],
    layers: () => [
      conv2d({ inputShape: [6, 7, 1], filters: 16, kernelSize: 3, activation: 'relu' }),
      conv2d({ filters: 16, kernelSize: 3, activation: 'relu' }),
      layers.maxPooling2d({ poolSize: 2 }),
      flatten(),
      dense({ units: 9, activation: 'softmax' }),
    ],
  },
  {
    name: 'padded, depthwise and separable convolutions',
    loss: 'meanSquaredError',
    batch: () => [numbers([5, 6, 3]), numbers([4])],
    layers: () => [
      layers.zeroPadding2d({ inputShape: [5, 6, 3], padding: [[0, 1], [2, 1]] }),
      layers.depthwiseConv2d({ kernelSize: 2, depthMultiplier: 2, activation: 'relu6' }),
      layers.separableConv2d({ filters: 4, kernelSize: 3, padding: 'same', activation: 'elu' }),
      layers.leakyReLU(),
      layers.cropping2D({ cropping: [[1, 0], [1, 2]] }),
      layers.globalMaxPooling2d({}),
    ],
  },
];

/** The loss of a training step, each weight's gradient, the state that it leaves, and then a prediction. */
export function trainingStep({ layers: makeLayers, loss, batch }, prepare = (_model) => {}) {
  const model = sequential({ layers: makeLayers() });
  model.compile({ loss, optimizer: 'sgd' });
  model.weights.forEach((weight, i) => weight.write(start(weight, i)));
  prepare(model);
  const [[xs, ys], [lossOf]] = [batch(), model.model.lossFunctions];
  const variables = model.trainableWeights.map((weight) => weight.read());
  const { value, grads } = tf.variableGrads(() => {
    const mean = tf.mean(lossOf(ys, model.apply(xs, { training: true })));
    return model.calculateLosses().reduce((total, term) => tf.add(total, term), mean);
  }, variables);
  const results = [
    value,
    ...variables.map(({ name }) => grads[name]),
    ...model.nonTrainableWeights.map((weight) => weight.read()),
    model.apply(xs),
  ].map((tensor) => tensor.dataSync());
  model.dispose();
  return results;
}

/** A variance must be positive. */
function start({ name, shape }, seed) {
  const values = randomFloats(tf.util.sizeFromShape(shape), seed);
  return tf.tensor(
    values.map((value) => value / 2 + (name.includes('variance') ? 1 : 0)),
    shape,
  );
}

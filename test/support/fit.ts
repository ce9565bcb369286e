import * as tf from '@tensorflow/tfjs';
import { expect } from 'vitest';
import { activateBackend } from '#dist/backends/activate.js';

await activateBackend({ backend: 'cpu' });

export const ONE = { 'cpu-threads': 1 };
export const numbers = (shape, seed = 1) => tf.randomUniform(shape, -1, 1, 'float32', seed);
export const classes = (shape, count, seed = 2) =>
  tf.floor(tf.randomUniform(shape, 0, count, 'float32', seed));
export const oneHot = (rows, count, seed) =>
  tf.cast(tf.oneHot(tf.cast(classes([rows], count, seed), 'int32'), count), 'float32');

/** With the same weights each time. */
export function seeded(model) {
  model.weights.forEach((weight, i) => {
    if (!weight.name.includes('moving')) weight.write(tf.mul(numbers(weight.shape, i + 10), 0.5));
  });
  return model;
}

export function classifier(compiled = {}) {
  const model = tf.sequential({
    layers: [
      tf.layers.dense({ inputShape: [4], units: 6, activation: 'tanh' }),
      tf.layers.dense({ units: 3, activation: 'softmax' }),
    ],
  });
  model.compile({
    loss: 'categoricalCrossentropy',
    optimizer: tf.train.adam(0.05),
    metrics: ['accuracy'],
    ...compiled,
  });
  return seeded(model);
}

export const flatWeights = (model) =>
  model.getWeights().flatMap((weight) => [...weight.dataSync()]);

export function expectNear(actual, expected) {
  expect(actual).toHaveLength(expected.length);
  expect(Math.max(...actual.map((value, i) => Math.abs(value - expected[i])))).toBeLessThan(1e-4);
}

export function expectSameHistory(ours, theirs) {
  expect(ours.epoch).toEqual(theirs.epoch);
  expect(Object.keys(ours.history).toSorted()).toEqual(Object.keys(theirs.history).toSorted());
  for (const [name, values] of Object.entries(theirs.history))
    expectNear(ours.history[name], values);
}

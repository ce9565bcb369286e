import * as tf from '@tensorflow/tfjs-core';
import { describe, expect, test } from 'vitest';
import { fuseLayers } from '#dist/models/custom/fused-layers.js';
import { loadAddon } from '#dist/system/addon.js';
import { fallbacks, instructionSets, onBackend } from '../support/backends.js';
import { randomFloats, randomTensor } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { evaluate } from '../fixtures/kernel-table.js';
import { layerTable, opNamed } from '../fixtures/layer-table.js';
import { layersModels, trainingStep } from '../support/layers-models.js';

/** Runs `action` on each build, where it must leave no tensor and need no JavaScript kernel. */
async function expectOnEveryBuild(action, expected) {
  for (const name of instructionSets) {
    const actual = await onBackend(name, action);
    expect(fallbacks[name].splice(0)).toEqual([]);
    for (const key of Object.keys(expected))
      expectClose(actual[key], expected[key], 2e-5, `${key} on ${name}`);
    expect(tf.backend().numDataIds()).toBe(0);
  }
}

function withShape(op, row) {
  const inputs = Object.entries(row.shapes).map(([name, shape]) => [name, tf.ones(shape)]);
  return { ...evaluate(op, row), shape: op(Object.fromEntries(inputs), row.attrs).shape };
}

test.for(layerTable)("$name equals the CPU backend's on every build", async (row) => {
  const expected = await onBackend('cpu', () => withShape(row.op.plain, row));
  await expectOnEveryBuild(() => withShape(row.op, row), expected);
});

test.for(layersModels)("a model of $name has the CPU backend's gradients", async (model) => {
  const expected = await onBackend('cpu', () => trainingStep(model));
  await expectOnEveryBuild(() => trainingStep(model), expected);
  await expectOnEveryBuild(() => trainingStep(model, fuseLayers), expected);
});

// prettier-ignore
const EXTREMES = [NaN, -Infinity, -3e38, -3e9, -200, -1, -0.26, -1e-6, 0, 1e-20, 0.24, 0.5, 20, 88.5, 89, 3e9, Infinity];

/** To six digits however small, down to where the addon's exponential stops. */
function isAlike(actual, expected) {
  return (
    Object.is(actual, expected) ||
    Math.abs(actual - expected) <= 1e-5 * Math.min(Math.abs(expected), 3e38) + 1e-37
  );
}

// prettier-ignore
const ON_EXTREMES = {
  ...Object.fromEntries(
    ['relu', 'step', 'abs', 'floor', 'sqrt', 'rsqrt', 'exp', 'log', 'log1p', 'sigmoid', 'tanh', 'elu', 'relu6', 'leakyRelu'].map((name) => [name, opNamed(name)]),
  ),
  ...Object.fromEntries(
    ['maximum', 'minimum', 'notEqual', 'lessEqual'].map((name) => [name, (x) => opNamed(name)(x, tf.reshape(x, [-1, 1]))]),
  ),
  clipByValue: (x) => tf.clipByValue(x, -1, 1),
  max: (x) => tf.max(x),
  min: (x) => tf.min(x),
  softmax: () => tf.softmax(tf.tensor2d([[1000, 999, -Infinity], [0, NaN, 1]])),
};

describe.for(instructionSets)('%s', (name) => {
  test.for(Object.keys(ON_EXTREMES))(
    '%s treats NaN, huge and tiny values as the CPU backend does',
    async (op) => {
      const run = () => [...ON_EXTREMES[op](tf.tensor1d(EXTREMES)).dataSync()];
      const [expected, actual] = [await onBackend('cpu', run), await onBackend(name, run)];
      expect(actual.map((value, i) => (isAlike(value, expected[i]) ? expected[i] : value))).toEqual(
        expected,
      );
    },
  );

  test('a case that the addon lacks runs in JavaScript, and is reported', async () => {
    const run = () => {
      const [x, filter] = [randomTensor([1, 2, 4, 4], 1), randomTensor([2, 2, 2, 3], 2)];
      const y = tf.reshape(tf.conv2d(x, filter, 1, 'same', 'NCHW'), [6, 8]);
      return tf.fused.matMul({ a: y, b: y, transposeB: true, activation: 'elu' }).dataSync();
    };
    expectClose(await onBackend(name, run), await onBackend('cpu', run), 2e-5);
    expect(fallbacks[name].splice(0)).toEqual(['Conv2D', '_FusedMatMul']);
  });

  test('a wrong operation, step or window throws instead of touching memory', () => {
    const [addon, floats] = [loadAddon(name), randomFloats(6, 1)];
    const [sizes, steps] = [Int32Array.of(2, 3), Int32Array.of(4, 1)];
    expect(() => addon.mapUnary(99, floats, floats, 0, 0)).toThrow(/unknown operation/);
    expect(() => addon.copyStrided(floats, floats, sizes, steps)).toThrow(/outside the array/);
    expect(() => addon.reduceAxis(0, floats, floats, 2, 3)).toThrow(/wrong size/);
    expect(() => addon.convolve(floats, floats, undefined, floats, sizes, false)).toThrow(
      /number of fields/,
    );
    expect(() => addon.pool(floats, floats, new Int32Array(13), true)).toThrow(/positive/);
  });
});

import { describe, expect, test } from 'vitest';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { loadAddon } from '#dist/system/addon.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { Layout } from '#dist/models/layout.js';
import { plainKernels, vectorKernels } from '#dist/optimizers/kernels.js';
import { rateSchedule } from '#dist/training/schedule/learning-rate.js';
import { Optimizer } from '#dist/optimizers/optimizer.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { randomFloats } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { TFJS_RULES } from '../support/step-case.js';

const optionsWith = (given) => ({ ...defaultsOf(trainingOptions), 'clip-norm': 0, ...given });
const layoutOf = (length) =>
  Object.assign(new Layout([{ name: 'w', shape: [length] }]), { size: length });
const builds = nativeKernels().addon.instructionSets.map((name) => [
  name,
  vectorKernels(loadAddon(name)),
]);

/** Applies each gradient in turn at the rate 0.1, as an update of 8 labels. */
function optimize(kernels, given, start, gradients) {
  const optimizer = new Optimizer(optionsWith(given), layoutOf(start.length));
  const [weights, snapshot] = [start.slice(), start.slice()];
  optimizer.load(new Map(), weights);
  for (const [updatesBefore, values] of gradients.entries()) {
    const gradient = values.slice();
    const gradientNorm = Math.sqrt(kernels.sumOfSquares(gradient));
    const [settings] = optimizer.nextStep(
      { rate: 0.1, updatesBefore, gradientNorm, labels: 8 },
      0.9,
    );
    kernels.applyStep({ weights, snapshot, gradient, ...optimizer.arrays }, settings);
    expect(gradient.every((value) => value === 0)).toBe(true);
  }
  return { weights, snapshot, ...optimizer.arrays, saved: optimizer.savedArrays() };
}

const even = (value) => new Float32Array(16).fill(value);

describe.for([['plain', plainKernels], ...builds])('%s kernels', ([, kernels]) => {
  // Sixteen weights of 1. Each expected value is worked out from the rule's formula.
  test.for([
    ['SGD', { optimizer: 'sgd' }, [2, -1], 0.9],
    ['clipping', { optimizer: 'sgd', 'clip-norm': 2 }, [3], 1 - 0.1 * 0.5],
    ['no clipping below the limit', { optimizer: 'sgd', 'clip-norm': 20 }, [3], 0.7],
    [
      'normalising, then clipping',
      { optimizer: 'sgd', 'normalize-gradient': true, 'clip-norm': 2 },
      [2],
      0.975,
    ],
    ['Adagrad', { optimizer: 'adagrad' }, [3, 4], 1 - 0.1 - 0.1 * (4 / 5)],
    ['Adagrad from a sum', { optimizer: 'adagrad', 'adagrad-initial-sum': 16 }, [3], 1 - 0.1 * 0.6],
    ['Adam', { 'optimizer-params': [0.5, 0.5] }, [1, 4], 1 - 0.1 - (0.1 * 3) / Math.sqrt(11)],
    ['momentum', { optimizer: 'momentum' }, [1, 2], 1 - 0.1 - 0.1 * 2.9],
    ['Nesterov', { optimizer: 'nesterov', 'optimizer-params': [0.5] }, [2, 1], 1 - 0.3 - 0.2],
    ['RMSProp', { optimizer: 'rmsprop', 'optimizer-params': [0.75, 0.5, 5] }, [4, 0], 1 - 0.2],
    [
      'centered RMSProp',
      { optimizer: 'centered-rmsprop', 'optimizer-params': [0.5, 0, 3] },
      [4],
      0.6,
    ],
    // tfjs takes the root of -4 here.
    [
      'a variance below epsilon',
      { optimizer: 'centered-rmsprop', 'optimizer-params': [0.5, 0, 5] },
      [2],
      0.9,
    ],
    [
      'a variance of epsilon',
      { optimizer: 'centered-rmsprop', 'optimizer-params': [0.5, 0, 1] },
      [2],
      -1,
    ],
    [
      'Adamax',
      { optimizer: 'adamax', 'optimizer-params': [0.5, 0.5, 0, 1] },
      [4, 1],
      1 - 0.1 - 0.05,
    ],
    ['Adadelta', { optimizer: 'adadelta', 'optimizer-params': [0.5, 1] }, [2, 3], 1 - 0.2 - 0.3],
    ['epsilon outside the root', { 'optimizer-params': [0.9, 0.99, 1] }, [3], 1 - 0.1 * 0.75],
    ['weight decay', { 'optimizer-params': [0.9, 0.99, 0, 0.5] }, [0, 0], 0.95 ** 2],
  ])('%s', ([, given, gradients, expected]) => {
    expectClose(
      optimize(kernels, given, even(1), gradients.map(even)).weights,
      even(expected),
      1e-6,
    );
  });

  test('bfloat16 moments follow changes that are too small for rounding to the nearest', () => {
    const given = { 'adam-moments': 'bfloat16', 'optimizer-params': [0.999, 0.999] };
    const gradients = Array(2000).fill(new Float32Array(256).fill(-3));
    const { saved } = optimize(kernels, given, new Float32Array(256), gradients);
    const mean = (name) => saved.get(name).data.reduce((a, b) => a + b) / 256;
    // The nearest bfloat16 would stick at a third to a half of these.
    expect(mean('adam_mt') / -3).toBeCloseTo(1 - 0.999 ** 2000, 2);
    expect(mean('adam_vt') / 9).toBeCloseTo(1 - 0.999 ** 2000, 2);
  });

  test('smoothing follows quickly at first, and the snapshot looks ahead', () => {
    const given = { optimizer: 'sgd', 'exponential-smoothing': 1e-4 };
    const { average, snapshot } = optimize(kernels, given, even(1), [even(10), even(10)]);
    expectClose(average, even(0.1 + (9 / 11) * (-1 - 0.1)), 1e-6);
    expectClose(snapshot, even(-1.9), 1e-6);
  });
});

describe.for(builds)('%s', ([, kernels]) => {
  test.for(['sgd', 'adagrad', 'adam', ...TFJS_RULES])(
    '%s equals its plain definition',
    (optimizer) => {
      const given = { optimizer, 'clip-norm': 5, 'exponential-smoothing': 0.6 };
      const gradients = Array.from({ length: 12 }, (_, i) => randomFloats(1040, i + 1));
      const [actual, { saved: _, ...expected }] = [kernels, plainKernels].map((each) =>
        optimize(each, given, randomFloats(1040, 0), gradients),
      );
      for (const name of Object.keys(expected))
        expectClose(actual[name], expected[name], 1e-5, name);
    },
  );
});

test('an optimizer copies the state that it loads', () => {
  const [optimizer, data] = [new Optimizer(optionsWith({}), layoutOf(16)), even(2)];
  optimizer.load(
    new Map(['adam_mt', 'adam_vt'].map((name) => [name, { shape: [1, 16], data }])),
    even(0),
  );
  data.fill(7);
  expect(optimizer.savedArrays().get('adam_mt').data).toEqual(even(2));
});

test.for([
  [{ 'lr-warmup': '100' }, { u: 25 }, 0.25],
  [{ 'lr-warmup': '100', 'lr-warmup-start-rate': 0.2 }, { u: 50 }, 0.6],
  [{ 'lr-warmup': '2kt' }, { u: 1, t: 500 }, 0.25],
  [{ 'lr-decay-inv-sqrt': ['100'] }, { u: 100 }, 1],
  [{ 'lr-decay-inv-sqrt': ['100'] }, { u: 400 }, 0.5],
  [{ 'lr-decay-inv-sqrt': ['100', '500'] }, { u: 800 }, 0.5],
  [{ 'lr-decay-inv-sqrt': ['1e'] }, { u: 9, e: 4 }, 0.5],
])('with %j, the rate at %j is %d', ([given, clock, expected]) => {
  expect(rateSchedule(optionsWith({ 'learn-rate': 1, ...given }))(clock)).toBeCloseTo(expected, 12);
});

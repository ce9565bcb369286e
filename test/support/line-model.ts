import * as tf from '@tensorflow/tfjs-core';
import { expect } from 'vitest';
import { loadWeights } from '#dist/index.js';
import createLine, { data as lineData } from '../fixtures/models/line.js';
import { customTrainer } from './api.js';
import { expectClose } from './compare.js';

/** Trains models/line.js, or a module like it, with these options, and loads its weights and its state back. */
export async function expectLineToTrain(mode, module = 'line.js') {
  const options = { optimizer: 'sgd', 'learn-rate': 0.2, after: '25e', ...mode };
  const { trainer, model } = customTrainer(`models/${module}`, options);
  expect(await trainer.train()).toEqual({
    updates: 100,
    metrics: {},
    scores: {},
    best: {},
    failures: [],
    reason: 'after',
    interrupted: false,
  });
  const line = createLine();
  await loadWeights(line, model);
  expectClose([...line.variables.w.dataSync(), line.variables.b.dataSync()[0]], [2, -3, 1], 1e-3);
  // Slices of 2 and 3 rows count by their size. A late one assigns from older state.
  if (mode['cpu-threads'] < 2 || mode['sync-sgd'])
    expectClose(line.variables.seen.dataSync(), tf.mean(lineData[3][0], 0).dataSync(), 1e-5);
}

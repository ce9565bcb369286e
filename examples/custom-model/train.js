// Trains a LayersModel on a tf.data.Dataset, and loads the weights into plain tfjs.
// The task is to tell whether a point lies in a circle, as half of the points do.
// Outside graphgroup's repository, first run: npm install @tensorflow/tfjs-data@4.22.0
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tensor2d } from '@tensorflow/tfjs-core';
import { array } from '@tensorflow/tfjs-data';
import { loadWeights, Trainer } from 'graphgroup';
import createModel from './model.js';

function randomExample() {
  const xs = [2 * Math.random() - 1, 2 * Math.random() - 1];
  return { xs, ys: [Math.hypot(...xs) < 0.8 ? 1 : 0] };
}

const folder = await mkdtemp(join(tmpdir(), 'graphgroup-example-'));
const saved = join(folder, 'model.npz');

const examples = Array.from({ length: 4096 }, randomExample);
const trainer = new Trainer(
  {
    'model-module': fileURLToPath(new URL('model.js', import.meta.url)),
    model: saved,
    'cpu-threads': 2,
    after: '5e',
  },
  { data: array(examples).shuffle(1024).batch(128) },
);
const { updates } = await trainer.train();

const model = createModel();
const unseen = Array.from({ length: 1000 }, randomExample);
function accuracy() {
  const outputs = model.predict(tensor2d(unseen.map(({ xs }) => xs))).dataSync();
  return unseen.filter(({ ys }, i) => Math.round(outputs[i]) === ys[0]).length / unseen.length;
}
console.log(`Accuracy untrained: ${accuracy()}`);
await loadWeights(model, saved);
console.log(`Accuracy after ${updates} updates: ${accuracy()}`);

await rm(folder, { recursive: true });

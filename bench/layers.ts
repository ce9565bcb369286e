// A dense LayersModel trained by `Trainer`, beside `model.fit` on tfjs's CPU backend and on tfjs-node.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { activateBackend } from '#dist/backends/activate.js';
import { findTensorflow, tensorflowEnvironment } from '#dist/backends/tensorflow/installation.js';
import { tf } from '#dist/backends/tf.js';
import { loadWeights, Trainer } from '#dist/index.js';
import { WorkerProcess } from '#dist/threadpool/worker-process.js';
import { median } from './comparison.js';
import type * as fitting from './layers-fit.js';
import createModel, { BATCH, BETAS, EPOCHS, EPSILON, RATE } from './layers-task.js';
import { type Examples, heldOutAccuracy, type Outcome } from './layers-task.js';
import { TRAINING_EXAMPLES, trainingExamples } from './layers-task.js';

const [CORES, ROUNDS] = [2, 3];
const UPDATES_PER_EPOCH = TRAINING_EXAMPLES / BATCH;
const BASELINE = "model.fit on tfjs's CPU backend";

async function train(folder: string, data: Examples[], isSynchronous: boolean): Promise<Outcome> {
  const path = join(mkdtempSync(join(folder, 'layers-')), 'model.npz');
  const [began, epochEnds] = [performance.now(), [] as number[]];
  const elapsed = (): number => (performance.now() - began) / 1000;
  const trainer = new Trainer(
    {
      model: path,
      'model-module': fileURLToPath(new URL('layers-task.js', import.meta.url)),
      'learn-rate': RATE,
      'optimizer-params': [...BETAS, EPSILON],
      after: `${EPOCHS}e`,
      backend: 'native',
      'cpu-threads': CORES,
      'sync-sgd': isSynchronous,
    },
    { data },
  );
  // The `epoch` event would be early: it comes when the last batch is handed out.
  trainer.on('update', ({ update }) => {
    if (update % UPDATES_PER_EPOCH === 0) epochEnds.push(elapsed());
  });
  await trainer.train();
  const [seconds, model] = [elapsed(), createModel()];
  await loadWeights(model, path);
  return { epochEnds, seconds, accuracy: heldOutAccuracy(model) };
}

async function fit(backend: 'cpu' | 'tensorflow'): Promise<Outcome> {
  const threads = { TF_NUM_INTRAOP_THREADS: `${CORES}`, TF_NUM_INTEROP_THREADS: `${CORES}` };
  const env = backend === 'cpu' ? process.env : { ...tensorflowEnvironment(), ...threads };
  const worker = new WorkerProcess<typeof fitting>(
    'model.fit',
    new URL('layers-fit.js', import.meta.url),
    env,
  );
  try {
    return await worker.call.fit(backend);
  } finally {
    await worker.destroy();
  }
}

/** Examples a second: after the first epoch, and with start-up and saving. */
function speedsOf(outcomes: Outcome[]): { steady: number; whole: number } {
  const steady = outcomes.map(
    ({ epochEnds }) => (EPOCHS - 1) / (epochEnds[EPOCHS - 1] - epochEnds[0]),
  );
  const whole = outcomes.map(({ seconds }) => EPOCHS / seconds);
  return { steady: median(steady) * TRAINING_EXAMPLES, whole: median(whole) * TRAINING_EXAMPLES };
}

function rowOf(outcomes: Outcome[], baseline: Outcome[]): Record<string, number> {
  const [{ steady, whole }, base] = [speedsOf(outcomes), speedsOf(baseline)];
  return {
    'examples/s': Math.round(steady),
    ratio: Number((steady / base.steady).toFixed(1)),
    'with start-up': Math.round(whole),
    'its ratio': Number((whole / base.whole).toFixed(1)),
    'held-out accuracy': Number(median(outcomes.map(({ accuracy }) => accuracy)).toFixed(3)),
  };
}

export async function reportLayers(folder: string): Promise<void> {
  await activateBackend({ backend: 'native' });
  const { xs, ys } = trainingExamples();
  const cut = (all: tf.Tensor2D): tf.Tensor2D[] => tf.split(all, UPDATES_PER_EPOCH);
  const [inputs, targets] = [cut(xs), cut(ys)];
  const batches = inputs.map((batch, i) => ({ xs: batch, ys: targets[i] }));
  const runs = Object.entries({
    Trainer: () => train(folder, batches, false),
    'Trainer with sync-sgd': () => train(folder, batches, true),
    ...(findTensorflow() && { 'model.fit on tfjs-node': () => fit('tensorflow') }),
  });

  // The baseline takes longer than all the rest together, so it runs once.
  const outcomes: Record<string, Outcome[]> = { [BASELINE]: [await fit('cpu')] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, run] of runs) (outcomes[name] ??= []).push(await run());
  }
  const rows = Object.entries(outcomes).map(([name, each]) => [
    name,
    rowOf(each, outcomes[BASELINE]),
  ]);
  console.table(Object.fromEntries(rows));
  if (!findTensorflow())
    console.log('tfjs-node is left out: "npm run setup:tensorflow" installs it.');
}

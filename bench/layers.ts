// LayersModels trained by graphgroup, beside `model.fit` on tfjs-node and the same models in PyTorch.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { activateBackend } from '#dist/backends/activate.js';
import { findTensorflow, tensorflowEnvironment } from '#dist/backends/tensorflow/installation.js';
import { tf } from '#dist/backends/tf.js';
import { fit } from '#dist/index.js';
import type { Remote } from '#dist/threadpool/remote.js';
import { WorkerProcess } from '#dist/threadpool/worker-process.js';
import { median, ROUNDS } from './comparison.js';
import type * as fitting from './layers-fit.js';
import { accuracyOf, ADAM, BATCH, EPOCHS, loadTask, MODELS } from './layers-task.js';
import type { ModelName, Outcome, Task } from './layers-task.js';

const CORES = 2;

const OPTIONS = { backend: 'native', 'cpu-threads': CORES } as const;

async function trainWithGraphgroup({ createModel, training, heldOut }: Task): Promise<Outcome> {
  const model = createModel();
  const epochEnds: number[] = [];
  const began = performance.now();
  const elapsed = (): number => (performance.now() - began) / 1000;
  const callbacks = { onEpochEnd: () => void epochEnds.push(elapsed()) };
  const args = { epochs: EPOCHS, batchSize: BATCH, shuffle: false, callbacks };
  await fit(model, training.xs, training.ys, args, OPTIONS);
  return { epochEnds, seconds: elapsed(), accuracy: accuracyOf(model, heldOut) };
}

/** A whole call that trains on two examples: all of it is starting and stopping. */
async function startUpSeconds({ createModel, training }: Task): Promise<number> {
  const model = createModel();
  const [xs, ys] = [training.xs, training.ys].map((all) => tf.slice(all, 0, CORES));
  const began = performance.now();
  await fit(model, xs, ys, {}, OPTIONS);
  return (performance.now() - began) / 1000;
}

async function inProcess<Result>(
  env: NodeJS.ProcessEnv,
  action: (remote: Remote<typeof fitting>) => Promise<Result>,
): Promise<Result> {
  const module = new URL('layers-fit.js', import.meta.url);
  const worker = new WorkerProcess<typeof fitting>('model.fit', module, env);
  try {
    return await action(worker.call);
  } finally {
    await worker.destroy();
  }
}

function trainWithTensorflow({ name }: Task): Promise<Outcome> {
  const threads = { TF_NUM_INTRAOP_THREADS: `${CORES}`, TF_NUM_INTEROP_THREADS: `${CORES}` };
  const env = { ...tensorflowEnvironment(), ...threads };
  return inProcess(env, (remote) => remote.fitOnTensorflow(name));
}

function trainWithPytorch({ name, training, heldOut }: Task, folder: string): Outcome {
  const tensors = [training.xs, training.ys, heldOut.xs, heldOut.ys].map((tensor, i) => {
    const path = join(folder, `${name}-${i}.bin`);
    writeFileSync(path, tensor.dataSync());
    return { path, dtype: tensor.dtype, shape: tensor.shape };
  });
  const settings = { name, tensors, threads: CORES, batch: BATCH, epochs: EPOCHS, ...ADAM };
  const python = execFileSync('bench/peers/python.sh', { encoding: 'utf8' }).trim();
  const output = execFileSync(python, ['bench/peers/torch_layers.py'], {
    input: JSON.stringify(settings),
    encoding: 'utf8',
    // As in peers/torch-cpu.sh, freed memory stays in the process.
    env: { ...process.env, MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' },
  });
  return JSON.parse(output);
}

/** Epochs a second after the first. */
function steadySpeed({ epochEnds }: Outcome): number {
  return (EPOCHS - 1) / (epochEnds[EPOCHS - 1] - epochEnds[0]);
}

/** A machine's speed drifts, so each ratio is taken within a round. */
function rowOf(outcomes: Outcome[], ours: Outcome[], examples: number): Record<string, number> {
  const middle = (digits: number, of: (outcome: Outcome, round: number) => number): number =>
    Number(median(outcomes.map(of)).toFixed(digits));
  return {
    'examples/s': middle(0, (each) => steadySpeed(each) * examples),
    'graphgroup over it': middle(2, (each, round) => steadySpeed(ours[round]) / steadySpeed(each)),
    'whole run, s': middle(2, ({ seconds }) => seconds),
    'over it, whole run': middle(2, ({ seconds }, round) => seconds / ours[round].seconds),
    'held-out accuracy': middle(3, ({ accuracy }) => accuracy),
  };
}

async function reportModel(name: ModelName, folder: string): Promise<void> {
  if (!tf.findBackendFactory('native')) await activateBackend({ backend: 'native' });
  const task = await loadTask(name);
  const trainers = Object.entries({
    graphgroup: trainWithGraphgroup,
    ...(findTensorflow() && { 'model.fit on tfjs-node': trainWithTensorflow }),
    PyTorch: trainWithPytorch,
  });
  const outcomes: Record<string, Outcome[]> = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [label, train] of trainers) (outcomes[label] ??= []).push(await train(task, folder));
  }
  const [examples] = task.training.xs.shape;
  const rows = Object.entries(outcomes).map(([label, each]) => [
    label,
    rowOf(each, outcomes.graphgroup, examples),
  ]);
  console.log(`The ${name} model, for ${EPOCHS} epochs of ${examples} examples:`);
  console.table(Object.fromEntries(rows));
  const starts: number[] = [];
  for (let round = 0; round < ROUNDS; round++) starts.push(await startUpSeconds(task));
  console.log(`A call of fit on ${CORES} examples takes ${median(starts).toFixed(2)} s.`);
  if (name === 'dense') {
    const speed = await inProcess(process.env, (remote) => remote.speedInJavaScript(name));
    console.log(`model.fit on tfjs's CPU backend: ${Math.round(speed)} examples/s.`);
  }
  if (!findTensorflow())
    console.log('tfjs-node is left out: "npm run setup:tensorflow" installs it.');
}

/** The benchmark's parts: `layers` for every model, and `layers-NAME` for one. */
export const layersParts: Record<string, (folder: string) => Promise<void>> = {
  async layers(folder) {
    for (const name of MODELS) await reportModel(name, folder);
  },
  ...Object.fromEntries(
    MODELS.map((name) => [`layers-${name}`, (folder: string) => reportModel(name, folder)]),
  ),
};

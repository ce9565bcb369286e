// The task of a process that trains with tfjs's own `model.fit`.
import { activateBackend } from '#dist/backends/activate.js';
import { tf } from '#dist/backends/tf.js';
import { accuracyOf, BATCH, EPOCHS, loadTask } from './layers-task.js';
import type { ModelName, Outcome } from './layers-task.js';

export async function fitOnTensorflow(name: ModelName): Promise<Outcome> {
  await activateBackend({ backend: 'tensorflow' });
  const { createModel, training, heldOut } = await loadTask(name);
  const model = createModel();
  const epochEnds: number[] = [];
  const began = performance.now();
  const elapsed = (): number => (performance.now() - began) / 1000;
  await model.fit(training.xs, training.ys, {
    batchSize: BATCH,
    epochs: EPOCHS,
    shuffle: false,
    verbose: 0,
    callbacks: { onEpochEnd: () => void epochEnds.push(elapsed()) },
  });
  return { epochEnds, seconds: elapsed(), accuracy: accuracyOf(model, heldOut) };
}

/** Examples a second on tfjs's CPU backend, which is too slow for more than a few batches. */
export async function speedInJavaScript(name: ModelName): Promise<number> {
  await activateBackend({ backend: 'cpu' });
  const { createModel, training } = await loadTask(name);
  const model = createModel();
  const count = 4 * BATCH;
  const [xs, ys] = [training.xs, training.ys].map((all) => tf.slice(all, 0, count));
  const fit = (): Promise<unknown> => model.fit(xs, ys, { batchSize: BATCH, verbose: 0 });
  await fit();
  const began = performance.now();
  await fit();
  return count / ((performance.now() - began) / 1000);
}

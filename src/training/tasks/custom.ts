import { resolve } from 'node:path';
import type { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import type { Logger } from 'pino';
import { silenceAdvice } from '../../backends/native/backend.js';
import { tf } from '../../backends/tf.js';
import { VERSION } from '../../common/version.js';
import type { Resolved } from '../../config/resolve.js';
import { importFile } from '../../io/modules.js';
import { writeNpz } from '../../io/npz.js';
import type { ModuleOptions, Prediction } from '../../models/custom/custom-model.js';
import { checkBatch } from '../../models/custom/layers-batch.js';
import { TensorData, type TrainingData } from '../../models/custom/tensor-data.js';
import { tensorsOf, type Tree, treeOf } from '../../models/custom/tensor-trees.js';
import type { Tensors } from '../../models/custom/variables-model.js';
import { optionsArray } from '../../models/formats/marian-arrays.js';
import { savedOptimizerOptions } from '../checkpoint/carry-over.js';
import type { Checkpoint } from '../checkpoint/read.js';
import { textOptions, type TrainingOptions, type trainingOptions } from '../options/all.js';
import type { TrainingPool } from '../workers/local-devices.js';
import { settleOptimizer } from './compiled-optimizer.js';
import type { Task } from './task.js';

/** So that the rate means what it does in `model.fit`, and the log shows the mean loss. */
const DEFAULTS = {
  'normalize-gradient': true,
  'clip-norm': 0,
  'cost-type': 'ce-mean-words',
} satisfies Partial<TrainingOptions>;

export function customModelSource(
  path: string,
  seed: number,
): { module: string; options: ModuleOptions } {
  const module = new URL('../../models/custom/custom-model.js', import.meta.url).href;
  return { module, options: { path: resolve(path), seed } };
}

/** A model that `model-module` exports. A worker makes it, so that this thread need not. */
export async function customTask(
  { values, given }: Resolved<typeof trainingOptions>,
  checkpoint: Checkpoint | undefined,
  { data, seed }: { data?: TrainingData; seed: number },
  pool: TrainingPool,
  logger: Logger,
): Promise<Task> {
  const path = values['model-module'];
  const idle = Object.keys(given).filter((name) => name in textOptions);
  if (idle.length > 0) logger.info(`No effect from ${idle.join(', ')}: the model is ${path}`);
  // The module may make tensors on this thread.
  silenceAdvice(tf.findBackend('cpu') as MathBackendCPU);
  data ??= (await importFile(path, 'model module')).data as TrainingData | undefined;
  if (data === undefined)
    throw new Error(
      `There is nothing to train on: give the trainer "data", or export that from ${path}`,
    );
  const model = customModelSource(path, seed);
  const { variables, layers } = await pool.firstWorker.describeCustomModel(model.options);
  const source = new TensorData(data, layers && ((batch) => checkBatch(batch, layers.signature)));
  if (layers && layers.metrics.length > 0) {
    logger.info(
      `No effect from the compiled metrics ${layers.metrics.join(', ')}: a validation hook can measure them`,
    );
  }
  const saved = checkpoint && savedOptimizerOptions(values.model);
  const settled = layers ? settleOptimizer(layers.optimizer, given, saved, path, logger) : {};

  return {
    // Other ranks make their models from these options, so they have the seed even if it was drawn.
    options: { ...values, ...DEFAULTS, ...given, ...settled, seed },
    settled,
    model: { ...model, parameters: variables.map(({ spec }) => spec) },
    initialTensors: new Map(
      variables.map(({ spec, data: start }) => [spec.name, { shape: spec.shape, data: start }]),
    ),
    data: source,
    hookTools: (ask) => ({
      translate: () => Promise.reject(new Error('A custom model does not translate: use predict')),
      async predict<Output extends Tensors>(inputs: Tensors) {
        const [prediction] = await ask<Tree, Prediction>([treeOf(inputs)]);
        if ('failure' in prediction) throw new Error(prediction.failure);
        return tensorsOf(prediction.outputs) as Output;
      },
    }),
    writeModel: (stage, file, tensors) =>
      writeNpz(
        stage(file),
        new Map([...tensors, optionsArray({ type: 'custom', version: `graphgroup ${VERSION}` })]),
      ),
    memoryRemedy: 'Make the batches smaller',
  };
}

import { resolve } from 'node:path';
import type { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import type { Logger } from 'pino';
import { silenceAdvice } from '../../backends/native/backend.js';
import { tf } from '../../backends/tf.js';
import { VERSION } from '../../common/version.js';
import { durationOf } from '../../config/duration.js';
import type { Resolved } from '../../config/resolve.js';
import { importFile } from '../../io/modules.js';
import { writeNpz } from '../../io/npz.js';
import { LOSS } from '../../models/custom/compiled-metrics.js';
import type { ModuleOptions, Prediction, Query } from '../../models/custom/custom-model.js';
import { checkBatch } from '../../models/custom/layers-batch.js';
import type { Original } from '../../models/custom/layers-copy.js';
import { TensorData, type TrainingData } from '../../models/custom/tensor-data.js';
import { tensorsOf, treeOf } from '../../models/custom/tensor-trees.js';
import type { Tensors } from '../../models/custom/variables-model.js';
import { optionsArray } from '../../models/formats/marian-arrays.js';
import { ModelValidators, safeName } from '../../validation/model-validators.js';
import { savedOptimizerOptions } from '../checkpoint/carry-over.js';
import type { Checkpoint } from '../checkpoint/read.js';
import { textOptions, type TrainingOptions, type trainingOptions } from '../options/all.js';
import type { TrainingPool } from '../workers/local-devices.js';
import { settleOptimizer } from './compiled-optimizer.js';
import { type Fitting, NO_MODULE } from './fitting.js';
import type { Task } from './task.js';

/** So that the rate means what it does in `model.fit`, and the log shows the mean loss. */
const DEFAULTS = {
  'normalize-gradient': true,
  'clip-norm': 0,
  'cost-type': 'ce-mean-words',
} satisfies Partial<TrainingOptions>;

/** `fit` goes by epochs, and it is for its callbacks to stop early. */
const FIT_DEFAULTS = {
  'valid-freq': '1e',
  'save-freq': '1e',
  overwrite: true,
  'early-stopping': 0,
} satisfies Partial<TrainingOptions>;

export function customModelSource(
  path: string,
  seed: number,
  original?: Original,
): { module: string; options: ModuleOptions } {
  const module = new URL('../../models/custom/custom-model.js', import.meta.url).href;
  return { module, options: { path: resolve(path), seed, original } };
}

interface CustomRequest {
  options: Resolved<typeof trainingOptions>;
  data?: TrainingData;
  validationData?: TrainingData;
  fitting?: Fitting;
  logger: Logger;
  signal: AbortSignal;
}

type Parts = Pick<Fitting, 'description' | 'data' | 'validationData'>;

/** A worker makes the module's model, so that this thread need not. */
async function partsOfModule(
  request: CustomRequest,
  module: ModuleOptions,
  pool: TrainingPool,
): Promise<Parts> {
  const path = request.options.values['model-module'];
  // The module may make tensors on this thread.
  silenceAdvice(tf.findBackend('cpu') as MathBackendCPU);
  const exported = request.data === undefined ? await importFile(path, 'model module') : {};
  const { data = exported.data, validationData = exported.validationData } = request;
  if (data === undefined)
    throw new Error(
      `There is nothing to train on: give the trainer "data", or export that from ${path}`,
    );
  const description = await pool.firstWorker.describeCustomModel(module);
  const { layers } = description;
  const sourceOf = (batches: unknown, role: string): TensorData =>
    new TensorData(
      batches as TrainingData,
      layers && ((batch) => checkBatch(batch, layers.signature)),
      role,
    );
  return {
    description,
    data: sourceOf(data, 'data'),
    validationData:
      validationData === undefined ? undefined : sourceOf(validationData, 'validationData'),
  };
}

async function openValidators(
  { options: { values, given }, fitting, logger, signal }: CustomRequest,
  { description, validationData }: Parts,
): Promise<ModelValidators | undefined> {
  const all = description.layers?.metrics ?? [LOSS];
  const names = all.map(safeName);
  const isOff = durationOf(values['valid-freq']).amount === 0;
  if (!validationData || isOff) {
    if (validationData) logger.info('No effect from validationData: valid-freq is 0');
    else if (names.length > 1 && !fitting)
      logger.info(
        `No effect from the compiled metrics ${names.slice(1).join(', ')}: there is no validationData`,
      );
    return undefined;
  }
  // A History has them all, so there the option only puts them in order.
  const wanted = [
    ...(given['valid-metrics'] ?? []),
    ...(fitting || !given['valid-metrics'] ? names : []),
  ];
  const validators = new ModelValidators(validationData, all, [...new Set(wanted)]);
  // A pass that model.fit would not make could change what a generator gives later. Only a checkpoint needs it.
  if (!fitting || given.model !== undefined || validationData.isStream)
    await validators.read(signal);
  return validators;
}

/** A model that `model-module` exports, or that was given to `fit`. */
export async function customTask(
  request: CustomRequest,
  checkpoint: Checkpoint | undefined,
  seed: number,
  pool: TrainingPool,
): Promise<Task> {
  const { options, fitting, logger } = request;
  const { values, given } = options;
  const path = values['model-module'];
  const idle = Object.keys(given).filter((name) => name in textOptions);
  if (idle.length > 0) logger.info(`No effect from ${idle.join(', ')}: the model is ${path}`);
  const model = customModelSource(path, seed, fitting?.describeOriginal(path !== NO_MODULE));
  const parts = fitting ?? (await partsOfModule(request, model.options, pool));
  const { variables, layers } = parts.description;
  const saved = checkpoint && savedOptimizerOptions(values.model);
  // In `fit`, a rate alone is one for the compiled optimizer.
  const keepsRule = fitting && given['learn-rate'] !== undefined && given.optimizer === undefined;
  const asked = keepsRule ? { ...given, 'learn-rate': undefined } : given;
  const settled = layers ? settleOptimizer(layers.optimizer, asked, saved, logger) : {};

  return {
    // Other ranks make their models from these options, so they have the seed even if it was drawn.
    options: { ...values, ...DEFAULTS, ...(fitting && FIT_DEFAULTS), ...given, ...settled, seed },
    settled,
    model: { ...model, parameters: variables.map(({ spec }) => spec) },
    initialTensors: new Map(
      variables.map(({ spec, data: start }) => [spec.name, { shape: spec.shape, data: start }]),
    ),
    initialOptimizer: fitting?.initialOptimizer,
    data: parts.data,
    validators: await openValidators(request, parts),
    supervisor: fitting?.supervisor,
    hookTools: (ask) => ({
      translate: () => Promise.reject(new Error('A custom model does not translate: use predict')),
      async predict<Output extends Tensors>(inputs: Tensors) {
        const [prediction] = await ask<Query, Prediction>([{ predict: treeOf(inputs) }]);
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

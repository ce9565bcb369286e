// What `fit` gives a run in the place of a module and its data.
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { filterKeys } from '../../common/records.js';
import type { Resolved } from '../../config/resolve.js';
import type { ModelDescription } from '../../models/custom/description.js';
import type { Original } from '../../models/custom/layers-copy.js';
import type { ValidationSource } from '../../validation/model-validators.js';
import type { trainingOptions } from '../options/all.js';
import { freshProgress, type Progress } from '../schedule/progress.js';
import type { Supervisor } from './supervisor.js';
import type { BatchSource, Origin, Task } from './task.js';

/** The value of `model-module` when the model is an object. It marks the run as a custom model's. */
export const NO_MODULE = '(the model given to fit)';

export interface Fitting extends Pick<Task, 'initialOptimizer'> {
  description: ModelDescription;
  /** Throws if the model has code of its own, and no module gives the workers that. */
  describeOriginal(hasModule: boolean): Original;
  data: BatchSource;
  validationData?: ValidationSource;
  /** Of a run that is not resumed. It counts from 1. */
  firstEpoch: number;
  /** The file that an earlier call has trained this object into. */
  ownFile?: string;
  /** The examples in a batch, which decide how many devices are of use. */
  batchSize?: number;
  supervisor: Supervisor;
}

/** Completes `values` before the devices are chosen, and refuses what `fit` cannot do. */
export function settleFitOptions(
  { values, given }: Resolved<typeof trainingOptions>,
  { batchSize }: Fitting,
): void {
  if (given.model === undefined && values['keep-best'])
    throw new Error('"keep-best" saves files beside the model: give fit the option "model" too');
  if (values['optimizer-delay'] > 1)
    throw new Error('In fit each batch is an update. Raise batchSize, not "optimizer-delay"');
  values['model-module'] ||= NO_MODULE;
  if (batchSize) values['mini-batch'] = batchSize;
}

/** Whether the run goes on from the object, as a second `model.fit` would, and not from this file. */
export function isOwnFile({ ownFile }: Fitting, model: unknown): boolean {
  return typeof model === 'string' && resolve(model) === ownFile;
}

/** What the checkpoint of the object's own file still holds for: the count of updates, and the best models. */
const KEPT = /^(batches|labels-total|validators|validated-at|validation-(basis|best|start))$/;

/** Where a run of `fit` starts, given what its files hold. */
export function originOfFit(
  fitting: Fitting,
  origin: Origin,
  model: string,
  logger: Logger,
): Origin & { progress: Progress } {
  const { firstEpoch } = fitting;
  const fresh = { ...freshProgress(), epochs: firstEpoch };
  const { checkpoint } = origin;
  if (!checkpoint) return { ...origin, progress: fresh };
  if (isOwnFile(fitting, model))
    return {
      progress: { ...fresh, ...filterKeys(checkpoint.progress ?? {}, (key) => KEPT.test(key)) },
    };
  const { progress = fresh } = checkpoint;
  const afresh = "To start from the model object, add 'no-reload': true, or name another file";
  if (firstEpoch > progress.epochs)
    throw new Error(
      `initialEpoch is ${firstEpoch - 1}, but ${model} has only ${progress.epochs - 1} whole epochs. ${afresh}`,
    );
  logger.warn(
    `Resuming ${model} after ${progress.epochs - 1} whole epochs, with its weights and its optimizer. ${afresh}`,
  );
  return { checkpoint, progress };
}

// What `fit` gives a run in the place of a module and its data.
import type { Resolved } from '../../config/resolve.js';
import type { ModelDescription } from '../../models/custom/description.js';
import type { Original } from '../../models/custom/layers-copy.js';
import type { ValidationSource } from '../../validation/model-validators.js';
import type { trainingOptions } from '../options/all.js';
import type { Supervisor } from './supervisor.js';
import type { BatchSource, Task } from './task.js';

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

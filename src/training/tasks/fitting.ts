// What `fit` gives a run in the place of a module and its data.
import type { ModelDescription } from '../../models/custom/description.js';
import type { Original } from '../../models/custom/layers-copy.js';
import type { ValidationSource } from '../../validation/model-validators.js';
import type { Supervisor } from './supervisor.js';
import type { BatchSource, Task } from './task.js';

/** The value of `model-module` when the model is an object. It marks the run as a custom model's. */
export const NO_MODULE = '(the model given to fit)';

export interface Fitting extends Pick<Task, 'initialOptimizer'> {
  description: ModelDescription;
  original: Original;
  data: BatchSource;
  validationData?: ValidationSource;
  /** Of a run that is not resumed. It counts from 1. */
  firstEpoch: number;
  /** The examples in a batch, which decide how many devices are of use. */
  batchSize?: number;
  supervisor: Supervisor;
}

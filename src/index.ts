// The public API. Programs written against it must keep working, so it stays small.

export type { DatasetArguments, FitArguments } from './api/fit/arguments.js';
export { fit, fitDataset, type FitHistory, type FitOptions } from './api/fit/fit.js';
export { loadWeights } from './api/load-weights.js';
export { Trainer, type TrainerExtras, type TrainerOptions } from './api/trainer.js';
export {
  type DetailOptions,
  type TranslateOptions,
  Translator,
  type TranslatorOptions,
} from './api/translator.js';
export type { TrainingData } from './models/custom/tensor-data.js';
export type { CustomModel } from './models/custom/user-model.js';
export type { Tensors } from './models/custom/variables-model.js';
export type { ParameterGroup } from './optimizers/parameter-groups.js';
export type {
  BestScore,
  CheckpointEvent,
  EpochEvent,
  TrainingResult,
  UpdateEvent,
  ValidationEvent,
  ValidationFailure,
} from './training/events.js';
export type { ScoredTranslation, TranslatedLine } from './translation/details.js';
export type { AlignmentLink } from './translation/line-by-line.js';
export type { HookContext, ValidationHook } from './validation/hooks.js';

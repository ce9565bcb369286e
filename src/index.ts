// The public API. What is exported here keeps working in every later release.
export type { TrainingResult } from './training/run.js';
export { Trainer, type TrainerOptions } from './training/trainer.js';

import type { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Resolved } from '../config/resolve.js';
import { requireSeparateFiles } from '../io/file-uses.js';
import type { TrainingData } from '../models/custom/tensor-data.js';
import type { ValidationHook } from '../validation/hooks.js';
import { withModelClaimed } from './checkpoint/lock.js';
import type { Emit, TrainerEvents } from './events.js';
import { filesOfRun } from './file-uses.js';
import { withTensorBoard } from './logging/tensorboard.js';
import type { trainingOptions } from './options/all.js';
import { onRanks } from './ranks/on-ranks.js';
import { Start } from './setup.js';
import type { TrainingResult } from './training-loop.js';

export interface TrainingRequest {
  options: Resolved<typeof trainingOptions>;
  data?: TrainingData;
  hooks: Record<string, ValidationHook>;
  logger: Logger;
  events: EventEmitter<TrainerEvents>;
  signal: AbortSignal;
}

/** Trains or resumes the model that the options name. The command and the `Trainer` both call this. */
export function train(request: TrainingRequest): Promise<TrainingResult> {
  const { options, hooks, logger, events, signal } = request;
  return onRanks({ options: options.values, logger, signal }, (leader, anyStopping) => {
    requireSeparateFiles(filesOfRun(options.values, options.configs, Object.keys(hooks)));
    const start = new Start({
      ...request,
      emit: events.emit.bind(events) as Emit,
      leader,
      signal: anyStopping,
    });
    return withModelClaimed(options.values.model, logger, () =>
      withTensorBoard(options.values.tensorboard, events, logger, () => start.train()),
    );
  });
}

// Where a run starts: from its checkpoint, or afresh.
import { randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import type { Layout } from '../models/layout.js';
import type { ModelFile } from '../models/model-file.js';
import { carryOver } from './checkpoint/carry-over.js';
import { stateOf } from './checkpoint/write.js';
import type { GroupState } from './graph-group/graph-group.js';
import type { TrainingOptions } from './options/all.js';
import { takeTensors } from './tasks/pretrained.js';
import { freshProgress, type Progress } from './schedule/progress.js';
import type { Checkpoint } from './checkpoint/read.js';
import type { Task } from './tasks/task.js';

/** The file that a run's weights come from. There is at most one. */
export interface Origin {
  checkpoint?: Checkpoint;
  pretrained?: ModelFile;
}

export function progressOf(
  checkpoint: Checkpoint | undefined,
  options: TrainingOptions,
  logger: Logger,
): Progress {
  const progress = checkpoint?.progress ?? freshProgress();
  if (options['no-restore-corpus'])
    Object.assign(progress, { samples: 0, 'batches-epoch': 0, position: '' });
  if (options['valid-reset-stalled'] || options['valid-reset-all']) progress['stalled-max'] = 0;
  if (options.seed && progress.seed && options.seed !== progress.seed && progress.samples > 0) {
    logger.info(`No effect from seed: the rest of the epoch needs the run's own, ${progress.seed}`);
  } else {
    progress.seed = options.seed || progress.seed || randomInt(1, 2 ** 31);
  }
  return progress;
}

/** The checkpoint's state, or else random weights with those of a pretrained model laid over them. */
export function startingState(
  task: Task,
  progress: Progress,
  { checkpoint, pretrained }: Origin,
  layout: Layout,
  logger: Logger,
): GroupState {
  const { options, initialTensors } = task;
  if (checkpoint) {
    logger.info(`Resuming ${options.model} after ${progress.batches} updates`);
    const carried = carryOver(checkpoint, task, layout, logger);
    return stateOf(carried, layout, (message) => logger.warn(message));
  }
  const weights = layout.initialWeights(progress.seed);
  if (initialTensors) layout.copyArrays(initialTensors, weights, 'the model');
  if (pretrained) takeTensors(pretrained, layout, weights, logger);
  return { weights, smoothed: weights, optimizer: new Map() };
}

import { EventEmitter } from 'node:events';
import { requireSeparateFiles } from '../io/file-uses.js';
import { launchedPlace } from '../mpi/launch.js';
import { joinWorld } from '../mpi/world.js';
import { withModelClaimed } from './checkpoint/lock.js';
import type { Emit, TrainerEvents, TrainingResult } from './events.js';
import { filesOfRun } from './file-uses.js';
import { withTensorBoard } from './logging/tensorboard.js';
import { Follower } from './ranks/follower.js';
import { Leader } from './ranks/leader.js';
import { isInMemory, type RunRequest, setUpAndTrain } from './setup.js';

export interface TrainingRequest extends Omit<RunRequest, 'emit' | 'leader'> {
  events: EventEmitter<TrainerEvents>;
}

/**
 * Trains or resumes the model that the options name. The command and the `Trainer` both call this.
 * In an MPI job the first rank leads the run, and the others lend it their devices.
 */
export async function train(request: TrainingRequest): Promise<TrainingResult> {
  const { options, logger, signal } = request;
  const place = launchedPlace();
  if (!place) return claimAndTrain(request);
  const world = joinWorld(place);
  if (world.rank > 0) return new Follower(world, options.values).follow(signal);
  const leader = new Leader(world, options.values, logger);
  return leader.lead(signal, (anyStopping) =>
    claimAndTrain({ ...request, signal: anyStopping }, leader),
  );
}

function claimAndTrain(request: TrainingRequest, leader?: Leader): Promise<TrainingResult> {
  const { options, hooks, logger, events } = request;
  requireSeparateFiles(filesOfRun(options.values, options.configs, Object.keys(hooks)));
  const emit = events.emit.bind(events) as Emit;
  const run = (): Promise<TrainingResult> =>
    withTensorBoard(options.values.tensorboard, events, logger, () =>
      setUpAndTrain({ ...request, emit, leader }),
    );
  return isInMemory(request) ? run() : withModelClaimed(options.values.model, logger, run);
}

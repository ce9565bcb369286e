import type { Logger } from 'pino';
import { launchedPlace } from '../../mpi/launch.js';
import { joinWorld } from '../../mpi/world.js';
import type { TrainingOptions } from '../options/all.js';
import type { TrainingResult } from '../training-loop.js';
import { Follower } from './follower.js';
import { Leader } from './leader.js';

/** Runs `train` in a process that is alone, or on the first of several ranks, which the others then serve. */
export async function onRanks(
  setup: { options: TrainingOptions; logger: Logger; signal: AbortSignal },
  train: (leader: Leader | undefined, signal: AbortSignal) => Promise<TrainingResult>,
): Promise<TrainingResult> {
  const place = launchedPlace();
  if (!place) return train(undefined, setup.signal);
  const world = joinWorld(place);
  return world.rank === 0
    ? Leader.lead(world, setup, train)
    : Follower.follow(world, setup.options, setup.signal);
}

// The tasks that the optimizer's threads run. All get the same task, and share out its parts.
import { Piscina } from 'piscina';
import { flatKernels, type StepSettings } from '../optimizers/kernels.js';
import { type Segment, segmentsWithin, STATE_STEP } from '../optimizers/parameter-groups.js';
import { sum } from '../common/numbers.js';
import { seedFrom } from '../common/random.js';
import { pinThread } from '../threadpool/cores.js';
import { type Counter, increment } from '../threadpool/counter.js';
import * as staging from './ranks/staging.js';
import { withShard } from './shard-access.js';
import {
  accumulatorOf,
  mapState,
  publishUpdate,
  type Shard,
  type SharedParameters,
} from './shards.js';

export interface OptimizerSetup {
  shared: SharedParameters;
  /** The next part of the current task that no thread has claimed. */
  nextPart: Counter;
  /** Of the owned range. */
  segments: Segment[];
  /** On the host, the ranges over which the norm is summed. */
  blocks: Segment[];
  /** The gradient's sum of squares in each block, or on GPUs in each shard. */
  blockSums: Float64Array;
  /** The cores of each thread, which take their places in the order that they start. */
  cores: number[][];
  started: Counter;
}

const { shared, nextPart, segments, blocks, blockSums, cores, started } =
  Piscina.workerData as OptimizerSetup;
const ownShards = shared.shards.filter(({ isForeign }) => !isForeign);
const foreignShards = shared.shards.filter(({ isForeign }) => isForeign);
pinThread(cores[increment(started) % cores.length]);

/** Runs `work` on this thread's share of so many parts, and returns the seconds that it took. */
function share(parts: number, work: (part: number) => void): number {
  const began = performance.now();
  for (let part = increment(nextPart); part < parts; part = increment(nextPart)) work(part);
  return (performance.now() - began) / 1000;
}

/** The parts of the segments that lie in a shard, counted from its beginning. */
function segmentsIn(shard: Shard): Segment[] {
  return segmentsWithin(shard, segments).map(({ begin, end, step }) => ({
    begin: begin - shard.begin,
    end: end - shard.begin,
    step,
  }));
}

function onEach(shards: Shard[], work: (shard: Shard) => void): number {
  return share(shards.length, (index) => work(shards[index]));
}

export function measure(update: number): number {
  const gradient = accumulatorOf(shared, update);
  // On the host it needs no lock: the update is closed, so nothing else touches its accumulator.
  const ofBlock = (block: number): number =>
    flatKernels().sumOfSquares(gradient.subarray(blocks[block].begin, blocks[block].end));
  const ofShard = (index: number): number =>
    withShard(shared, shared.shards[index], (state, kernels) =>
      sum(
        segmentsIn(shared.shards[index])
          .filter(({ step }) => step !== STATE_STEP)
          .map(({ begin, end }) =>
            kernels.sumOfSquares(accumulatorOf(state, update).subarray(begin, end)),
          ),
      ),
    );
  const sumOf = shared.shards[0].home ? ofShard : ofBlock;
  return share(blockSums.length, (part) => (blockSums[part] = sumOf(part)));
}

export interface Step {
  update: number;
  /** With none, the update is skipped: its gradient is thrown away. */
  settings?: StepSettings[];
  /** Whether the optimizer first forgets past gradients. The average of the weights stays. */
  resets: boolean;
}

/** Steps every owned shard, or with no settings only empties its accumulator, and publishes it. */
export function apply({ update, settings, resets }: Step): number {
  return onEach(ownShards, (shard) => {
    withShard(shared, shard, (state, kernels) => {
      const { momentum, squares } = state.optimizer;
      if (resets) for (const moments of [momentum, squares]) moments?.fill(0);
      if (!settings) accumulatorOf(state, update).fill(0);
      for (const { begin, end, step } of settings ? segmentsIn(shard) : []) {
        const part = mapState(state, (array) => array.subarray(begin, end));
        const arrays = { ...part, ...part.optimizer, gradient: accumulatorOf(part, update) };
        // An element's rounding must not depend on where its shard begins.
        const seed = seedFrom(settings![step].seed, shard.begin + begin);
        kernels.applyStep(arrays, { ...settings![step], seed });
      }
      publishUpdate(shard, update);
    });
  });
}

export function stageGradient(update: number): number {
  return onEach(shared.shards, (shard) => staging.stageGradient(shared, shard, update));
}

export function addInboxes(update: number): number {
  return onEach(ownShards, (shard) => staging.addInboxes(shared, shard, update));
}

export function stageSnapshot(): number {
  return onEach(ownShards, (shard) => staging.stageSnapshot(shared, shard));
}

export function adoptSnapshot(update: number): number {
  return onEach(foreignShards, (shard) => staging.adoptSnapshot(shared, shard, update));
}

// Piscina loads the default export when a thread starts.
export default apply;

// The tasks that the optimizer's threads run. All get the same task, and share out its parts.
import { Piscina } from 'piscina';
import { sum } from '../../common/numbers.js';
import { seedFrom } from '../../common/random.js';
import { partsWithin, type Range } from '../../common/ranges.js';
import { stepAndConstrain } from '../../optimizers/constraints.js';
import { flatKernels } from '../../optimizers/kernels.js';
import type { OptimizerStep, RangeReset } from '../../optimizers/optimizer.js';
import { pinThread } from '../../system/cores.js';
import { type Counter, increment } from '../../threadpool/counter.js';
import * as staging from '../shards/rank-exchange.js';
import { withShard } from '../shards/shard-access.js';
import {
  accumulatorOf,
  mapState,
  publishUpdate,
  type Shard,
  type SharedParameters,
} from '../shards/shards.js';

export interface OptimizerSetup {
  shared: SharedParameters;
  /** The next part of the current task that no thread has claimed. */
  nextPart: Counter;
  /** The parts of the owned range that count in the norm. */
  measured: Range[];
  /** On the host, the ranges over which the norm is summed. */
  blocks: Range[];
  /** The gradient's sum of squares in each block, or on GPUs in each shard. */
  blockSums: Float64Array;
  /** The cores of each thread, which take their places in the order that they start. */
  cores: number[][];
  started: Counter;
}

const { shared, nextPart, measured, blocks, blockSums, cores, started } =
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

/** The parts of the ranges that lie in a shard, counted from its beginning. */
function partsIn<R extends Range>(shard: Shard, ranges: R[]): R[] {
  return partsWithin(shard, ranges).map((part) => ({
    ...part,
    begin: part.begin - shard.begin,
    end: part.end - shard.begin,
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
        partsIn(shared.shards[index], measured).map(({ begin, end }) =>
          kernels.sumOfSquares(accumulatorOf(state, update).subarray(begin, end)),
        ),
      ),
    );
  const sumOf = shared.shards[0].home ? ofShard : ofBlock;
  return share(blockSums.length, (part) => (blockSums[part] = sumOf(part)));
}

export function reset(resets: RangeReset[]): number {
  return onEach(ownShards, (shard) => {
    withShard(shared, shard, ({ optimizer }) => {
      const { average: _, ...state } = optimizer;
      for (const { begin, end, initialValues } of partsIn(shard, resets)) {
        for (const [key, array] of Object.entries(state))
          array.subarray(begin, end).fill(initialValues?.[key] ?? 0);
      }
    });
  });
}

/** Steps every owned shard, or with no settings only empties its accumulator, and publishes it. */
export function apply({ update, settings }: OptimizerStep): number {
  return onEach(ownShards, (shard) => {
    withShard(shared, shard, (state, kernels) => {
      if (!settings) accumulatorOf(state, update).fill(0);
      for (const step of partsIn(shard, settings ?? [])) {
        const part = mapState(state, (array) => array.subarray(step.begin, step.end));
        const { weights, snapshot, optimizer } = part;
        const arrays = { ...optimizer, weights, snapshot, gradient: accumulatorOf(part, update) };
        // An element's rounding must not depend on where its shard begins.
        const seed = seedFrom(step.seed, shard.begin + step.begin);
        stepAndConstrain(kernels, arrays, { ...step, seed });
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

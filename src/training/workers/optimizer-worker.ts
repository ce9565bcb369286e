// The tasks that the optimizer's threads run. All get the same task, and share out its parts.
import { Piscina } from 'piscina';
import type { GpuArray } from '../../backends/cuda/gpu-array.js';
import type { Floats } from '../../backends/native/kernels.js';
import { sum } from '../../common/numbers.js';
import { seedFrom } from '../../common/random.js';
import { partsWithin, type Range } from '../../common/ranges.js';
import { stepAndConstrain } from '../../optimizers/constraints.js';
import { flatKernels } from '../../optimizers/kernels.js';
import type { OptimizerStep, RangeReset } from '../../optimizers/optimizer.js';
import { quantizeRange } from '../../optimizers/quantize.js';
import type { StateArrays } from '../../optimizers/update-rule.js';
import { pinThread } from '../../system/cores.js';
import { type Counter, increment } from '../../threadpool/counter.js';
import { withShard } from '../shards/shard-access.js';
import {
  accumulatorOf,
  mapState,
  partOf,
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
    flatKernels().sumOfSquares(partOf(gradient, blocks[block]));
  const ofShard = (index: number): number =>
    withShard(shared, shared.shards[index], (state, kernels) =>
      sum(
        partsIn(shared.shards[index], measured).map((part) =>
          kernels.sumOfSquares(partOf(accumulatorOf(state, update), part)),
        ),
      ),
    );
  const sumOf = shared.shards[0].home ? ofShard : ofBlock;
  return share(blockSums.length, (part) => (blockSums[part] = sumOf(part)));
}

export function reset(resets: RangeReset[]): number {
  return onEach(ownShards, (shard) => {
    withShard(shared, shard, ({ optimizer }) => {
      const { average: _average, quantized: _quantized, ...state } = optimizer;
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
        const part = mapState(state, (array) => partOf(array, step));
        const { weights, snapshot, optimizer } = part;
        const arrays = { ...optimizer, weights, snapshot, gradient: accumulatorOf(part, update) };
        // An element's rounding must not depend on where its shard begins.
        const seed = seedFrom(step.seed, shard.begin + step.begin);
        stepAndConstrain(kernels, arrays, { ...step, seed });
        // Rounding is refused for shards on a GPU, so these arrays are the host's.
        if (optimizer.quantized)
          quantizeRange(arrays as StateArrays<Floats> as StateArrays, step.grid);
      }
      publishUpdate(shard, update);
    });
  });
}

// The rest is a shard's way to and from the host arrays that ranks exchange. It runs here because
// the main thread must never wait for a mutex: it frees those of a worker that has died.

/** For shards on GPUs: copies this rank's sum of the update's gradients to the host. */
export function stageGradient(update: number): number {
  return onEach(shared.shards, (shard) => {
    const onHost = partOf(accumulatorOf(shared, update), shard);
    withShard(shared, shard, (state) => (accumulatorOf(state, update) as GpuArray).read(onHost));
  });
}

/** Adds the other ranks' sums to each owned shard's, always in the same order. */
export function addInboxes(update: number): number {
  return onEach(ownShards, (shard) => {
    const total = partOf(accumulatorOf(shared, update), shard);
    const first = shard.begin - shared.owned.begin;
    // It needs no lock: the update is closed, so nothing else touches its accumulator.
    for (const inbox of shared.inboxes)
      flatKernels().addAndClear(total, inbox.subarray(first, first + total.length));
    if (shard.home) withShard(shared, shard, (state) => accumulatorOf(state, update).set(total));
  });
}

/** For owned shards on GPUs: copies their snapshot to the host. */
export function stageSnapshot(): number {
  return onEach(ownShards, (shard) => {
    const onHost = partOf(shared.snapshot, shard);
    withShard(shared, shard, ({ snapshot }) => (snapshot as GpuArray).read(onHost));
  });
}

/** Publishes each foreign shard's new snapshot, which has arrived in the update's spent accumulator. */
export function adoptSnapshot(update: number): number {
  return onEach(foreignShards, (shard) => {
    const received = partOf(accumulatorOf(shared, update), shard);
    withShard(shared, shard, (state, kernels) => {
      if (shard.home) state.snapshot.set(received);
      else kernels.copy(state.snapshot, received);
      accumulatorOf(state, update).fill(0);
      publishUpdate(shard, update);
    });
  });
}

// A shard's way to and from the host arrays that ranks exchange. It runs on the optimizer's threads:
// the main thread must never wait for a mutex, since it frees those of a worker that has died.
import type { GpuArray } from '../../backends/cuda/gpu-array.js';
import { flatKernels } from '../../optimizers/kernels.js';
import { withShard } from './shard-access.js';
import {
  accumulatorOf,
  partOf,
  publishUpdate,
  type Shard,
  type SharedParameters,
} from './shards.js';

function hostAccumulator(shared: SharedParameters, shard: Shard, update: number): Float32Array {
  return partOf(accumulatorOf(shared, update), shard);
}

/** For a shard on a GPU: copies this rank's sum of the update's gradients to the host. */
export function stageGradient(shared: SharedParameters, shard: Shard, update: number): void {
  withShard(shared, shard, (state) =>
    (accumulatorOf(state, update) as GpuArray).read(hostAccumulator(shared, shard, update)),
  );
}

/** Adds the other ranks' sums to an owned shard's, always in the same order. */
export function addInboxes(shared: SharedParameters, shard: Shard, update: number): void {
  const total = hostAccumulator(shared, shard, update);
  const first = shard.begin - shared.owned.begin;
  // It needs no lock: the update is closed, so nothing else touches its accumulator.
  for (const inbox of shared.inboxes)
    flatKernels().addAndClear(total, inbox.subarray(first, first + total.length));
  if (shard.home) withShard(shared, shard, (state) => accumulatorOf(state, update).set(total));
}

/** For an owned shard on a GPU: copies its snapshot to the host. */
export function stageSnapshot(shared: SharedParameters, shard: Shard): void {
  withShard(shared, shard, ({ snapshot }) =>
    (snapshot as GpuArray).read(partOf(shared.snapshot, shard)),
  );
}

/** Publishes a foreign shard's new snapshot, which has arrived in the update's spent accumulator. */
export function adoptSnapshot(shared: SharedParameters, shard: Shard, update: number): void {
  const received = hostAccumulator(shared, shard, update);
  withShard(shared, shard, (state, kernels) => {
    if (shard.home) state.snapshot.set(received);
    else kernels.copy(state.snapshot, received);
    accumulatorOf(state, update).fill(0);
    publishUpdate(shard, update);
  });
}

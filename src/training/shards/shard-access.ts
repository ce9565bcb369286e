// The one way to a shard's arrays, whether they live in host memory or on a GPU.
import { cuda } from '../../backends/cuda/addon.js';
import { GpuArray } from '../../backends/cuda/gpu-array.js';
import { onStream } from '../../backends/cuda/streams.js';
import type { Floats } from '../../backends/native/kernels.js';
import { type FlatKernels, flatKernels, vectorKernels } from '../../optimizers/kernels.js';
import { withLock } from '../../threadpool/mutex.js';
import { mapState, partOf, type Shard, type SharedParameters, type State } from './shards.js';

/**
 * Lends `action` the shard's range of each array, under its mutex. On a GPU the kernels are only
 * queued, on the shard's own stream, so they run in the order that the mutex was taken.
 */
export function withShard<T>(
  shared: SharedParameters,
  shard: Shard,
  action: (state: State<Floats>, kernels: FlatKernels<Floats>) => T,
): T {
  const { home } = shard;
  return withLock(shard.mutex, () => {
    if (!home)
      return action(
        mapState(shared, (flat) => partOf(flat, shard)),
        flatKernels(),
      );
    const state = mapState(
      home.addresses,
      (address) => new GpuArray(address, shard.end - shard.begin),
    );
    return onStream(home.stream, () => action(state, vectorKernels(cuda())));
  });
}

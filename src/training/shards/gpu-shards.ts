// Shards that live on GPUs. The host's arrays then only carry the state in and out of a run.
import { cuda } from '../../backends/cuda/addon.js';
import type { GpuArray } from '../../backends/cuda/gpu-array.js';
import { onStream, openLightStream, type Stream } from '../../backends/cuda/streams.js';
import type { Gpu } from '../../backends/gpus.js';
import type { Floats } from '../../backends/native/kernels.js';
import type { Optimizer } from '../../optimizers/optimizer.js';
import { withShard } from './shard-access.js';
import {
  lastingArrays,
  mapState,
  partOf,
  type Shard,
  type SharedParameters,
  smoothedOf,
} from './shards.js';

export class GpuShards {
  private readonly streams: Stream[] = [];

  /** Deals the shards out to the GPUs in turn, with what the host's arrays hold. */
  constructor(
    private readonly shared: SharedParameters,
    { hostOnlyReason }: Optimizer,
    gpus: Gpu[],
  ) {
    if (hostOnlyReason)
      throw new Error(
        `${hostOnlyReason}, which cannot be applied to shards on a GPU. Add --optimizer-offload, or for a LayersModel give --backend tensorflow`,
      );
    try {
      for (const [i, shard] of shared.shards.entries())
        this.moveToGpu(shard, gpus[i % gpus.length], gpus.length > 1);
      this.eachOwnArray((onGpu, onHost) => onGpu.set(onHost));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Brings the host's weights and optimizer state up to date. */
  download(): void {
    this.eachOwnArray((onGpu, onHost) => (onGpu as GpuArray).read(onHost));
  }

  /** Takes the smoothed weights of other ranks' shards from the host. */
  uploadSmoothed(): void {
    const { shared } = this;
    for (const shard of shared.shards.filter(({ isForeign }) => isForeign))
      withShard(shared, shard, (state) => smoothedOf(state).set(partOf(smoothedOf(shared), shard)));
  }

  /** No other thread may use the shards any more. */
  close(): void {
    for (const { handle } of this.streams.splice(0)) cuda().closeStream(handle);
  }

  private moveToGpu(shard: Shard, gpu: Gpu, hasPeers: boolean): void {
    const { shared } = this;
    const stream = openLightStream(gpu);
    this.streams.push(stream);
    const zeros = (): number => cuda().allocateLasting(shard.end - shard.begin);
    shard.home = onStream(stream, () => ({
      stream,
      addresses: mapState(shared, zeros),
      inbox: hasPeers ? zeros() : undefined,
    }));
    withShard(shared, shard, ({ snapshot }) => snapshot.set(partOf(shared.weights, shard)));
  }

  private eachOwnArray(visit: (onGpu: Floats, onHost: Float32Array) => void): void {
    const onHost = lastingArrays(this.shared);
    for (const shard of this.shared.shards.filter(({ isForeign }) => !isForeign)) {
      withShard(this.shared, shard, (state) =>
        lastingArrays(state).forEach((array, i) => visit(array, partOf(onHost[i], shard))),
      );
    }
  }
}

// Shards that live on GPUs. The host's arrays then only carry the state in and out of a run.
import { cuda } from '../../backends/cuda/addon.js';
import type { GpuArray } from '../../backends/cuda/gpu-array.js';
import { onStream, openStream, type Stream } from '../../backends/cuda/streams.js';
import type { Gpu } from '../../backends/gpus.js';
import type { Floats } from '../../backends/native/kernels.js';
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

  constructor(private readonly shared: SharedParameters) {}

  /** Deals the shards out to the GPUs in turn, with what the host's arrays hold. */
  open(gpus: Gpu[]): void {
    const { shared } = this;
    for (const [i, shard] of shared.shards.entries()) {
      const stream = openStream(gpus[i % gpus.length]);
      this.streams.push(stream);
      const zeros = (): number => cuda().allocateLasting(shard.end - shard.begin);
      shard.home = onStream(stream, () => ({
        stream,
        addresses: mapState(shared, zeros),
        inbox: gpus.length > 1 ? zeros() : undefined,
      }));
      withShard(shared, shard, ({ snapshot }) => snapshot.set(partOf(shared.weights, shard)));
    }
    this.eachOwnArray((onGpu, onHost) => onGpu.set(onHost));
  }

  /** Brings the host's weights and optimizer state up to date. */
  download(): void {
    this.eachOwnArray((onGpu, onHost) => (onGpu as GpuArray).read(onHost));
  }

  /** Takes the smoothed weights of other ranks' shards from the host. */
  uploadSmoothed(): void {
    const { shared } = this;
    for (const shard of this.shardsThatAre('foreign'))
      withShard(shared, shard, (state) => smoothedOf(state).set(partOf(smoothedOf(shared), shard)));
  }

  /** No other thread may use the shards any more. */
  close(): void {
    for (const { handle } of this.streams.splice(0)) cuda().closeStream(handle);
  }

  private shardsThatAre(whose: 'own' | 'foreign'): Shard[] {
    return this.shared.shards.filter(({ isForeign }) => isForeign === (whose === 'foreign'));
  }

  private eachOwnArray(visit: (onGpu: Floats, onHost: Float32Array) => void): void {
    const onHost = lastingArrays(this.shared);
    for (const shard of this.shardsThatAre('own')) {
      withShard(this.shared, shard, (state) =>
        lastingArrays(state).forEach((array, i) => visit(array, partOf(onHost[i], shard))),
      );
    }
  }
}

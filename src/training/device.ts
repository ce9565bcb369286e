import type { Stopwatch } from '../common/stopwatch.js';
import { flatKernels } from '../optimizers/kernels.js';
import { publish, read } from '../threadpool/counter.js';
import { withLock } from '../threadpool/mutex.js';
import type { Cost, Job } from './jobs.js';
import { Phase } from './profile.js';
import type { Replica } from './replica.js';
import { accumulatorOf, partOf, type Shard, type SharedParameters } from './shards.js';

/** A version that no shard has, for a part of the replica that holds no snapshot. */
const NO_VERSION = -1;

/** A device worker's side of the shards: its replica, and the ways between the two. */
export class Device {
  /** All shards, beginning at this device's own, so that devices do not queue at one mutex. */
  readonly shards: Shard[];
  /** Tensors alive after the last job. */
  tensors = 0;
  /** The version of each shard that the replica holds. */
  private readonly versions = new Map<Shard, number>();

  constructor(
    readonly replica: Replica,
    readonly shared: SharedParameters,
    index: number,
    devices: number,
    private readonly stopwatch: Stopwatch,
  ) {
    const own = Math.floor((index * shared.shards.length) / devices);
    this.shards = [...shared.shards.slice(own), ...shared.shards.slice(0, own)];
    for (const shard of this.shards) this.versions.set(shard, NO_VERSION);
  }

  /** Copies the shard's snapshot unless the replica has it, and returns its version. */
  fetchShard(shard: Shard): number {
    if (read(shard.version) !== this.versions.get(shard)) {
      withLock(shard.mutex, () => {
        const snapshot = partOf(this.shared.snapshot, shard);
        this.stopwatch.time(Phase.fetch, () =>
          flatKernels().copy(partOf(this.replica.weights, shard), snapshot),
        );
        this.replica.weightsChanged();
        this.versions.set(shard, read(shard.version));
      });
    }
    return this.versions.get(shard)!;
  }

  async computeGradients(job: Job): Promise<Cost> {
    const { cost, tensors } = await this.stopwatch.timeUntil(Phase.graph, () =>
      this.replica.accumulateGradients(job),
    );
    this.tensors = tensors;
    return cost;
  }

  /** Moves the shard's part of the replica's gradient into the accumulator of `update`. */
  pushShard(shard: Shard, update: number): void {
    const accumulator = partOf(accumulatorOf(this.shared, update), shard);
    withLock(shard.mutex, () => {
      const gradient = partOf(this.replica.gradients, shard);
      this.stopwatch.time(Phase.push, () => flatKernels().addAndClear(accumulator, gradient));
      publish(shard.pushes, read(shard.pushes) + 1);
    });
  }

  /** Loads the smoothed weights, or the true ones if there are none. Training must be at rest. */
  fetchForEvaluation(): void {
    flatKernels().copy(this.replica.weights, this.shared.optimizer.average ?? this.shared.weights);
    this.replica.weightsChanged();
    for (const shard of this.shards) this.versions.set(shard, NO_VERSION);
  }
}

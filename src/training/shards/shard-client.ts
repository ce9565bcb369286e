import type { Floats } from '../../backends/native/kernels.js';
import type { Stopwatch } from '../../common/stopwatch.js';
import type { WorkerSignals } from '../../replicas/device-pool.js';
import type { Computed, Replica, SeededSlice } from '../../replicas/replica.js';
import { increment, publish, read, waitFor } from '../../threadpool/counter.js';
import { Phase } from '../logging/profile.js';
import { withShard } from './shard-access.js';
import {
  accumulatorOf,
  type Shard,
  type SharedParameters,
  smoothedOf,
  type State,
} from './shards.js';
import { type Transfer, transferBetween } from './transfers.js';

/** A version that no shard has, for a part of the replica that holds no snapshot. */
const NO_VERSION = -1;

const PULSE_MILLISECONDS = 50;

export interface ClientSetup {
  shared: SharedParameters;
  /** The device's number among the `devices` of its process. */
  index: number;
  devices: number;
  signals: WorkerSignals;
}

/** A device worker's side of the shards: it fetches into its replica, and pushes from it. */
export class ShardClient {
  /** All shards, beginning at this device's own, so that devices do not queue at one mutex. */
  private readonly shards: Shard[];
  /** The version of each shard that the replica holds. */
  private readonly versions = new Map<Shard, number>();
  private readonly transfer: Transfer;
  /** Whether some of the last gradient is still in the replica. */
  private holdsGradient = false;

  constructor(
    readonly replica: Replica,
    private readonly setup: ClientSetup,
    private readonly stopwatch: Stopwatch,
  ) {
    const { shards } = setup.shared;
    const own = Math.floor((setup.index * shards.length) / setup.devices);
    this.shards = [...shards.slice(own), ...shards.slice(0, own)];
    this.transfer = transferBetween(replica, shards);
  }

  /** Each shard is whole, but the optimizer may be halfway through them. Returns the oldest version. */
  fetchParams(): number {
    for (const shard of this.shards) {
      if (read(shard.version) !== this.versions.get(shard))
        this.fetch(shard, ({ snapshot }) => snapshot);
    }
    return Math.min(...this.versions.values());
  }

  fetchSmoothed(): void {
    for (const shard of this.shards) {
      this.fetch(shard, smoothedOf);
      this.versions.set(shard, NO_VERSION);
    }
  }

  computeGradients(job: SeededSlice[]): Promise<Computed> {
    if (this.holdsGradient) this.replica.gradients.fill(0);
    this.holdsGradient = true;
    return this.stopwatch.timeUntil(Phase.graph, () => this.replica.accumulateGradients(job));
  }

  pushGradients(update: number): void {
    for (const shard of this.shards) this.push(shard, update);
    this.holdsGradient = false;
  }

  /** All devices go through the shards in the same order, each one step behind the last. */
  pushGradientsInTurn(update: number): void {
    const { shared, index, signals } = this.setup;
    for (const shard of shared.shards) {
      while (!waitFor(shard.pushes, index, PULSE_MILLISECONDS)) {
        if (read(signals.interrupted)) return this.transfer.abandonPush?.();
        increment(signals.pulse);
      }
      this.push(shard, update);
    }
    this.holdsGradient = false;
  }

  private push(shard: Shard, update: number): void {
    this.stopwatch.time(Phase.push, () => this.transfer.prepare?.(shard));
    const afterUnlock = withShard(this.setup.shared, shard, (state, kernels) => {
      const rest = this.stopwatch.time(Phase.push, () =>
        this.transfer.push(shard, accumulatorOf(state, update), kernels),
      );
      publish(shard.pushes, read(shard.pushes) + 1);
      return rest;
    });
    afterUnlock?.();
  }

  private fetch(shard: Shard, choose: (state: State<Floats>) => Floats): void {
    const afterUnlock = withShard(this.setup.shared, shard, (state, kernels) => {
      this.versions.set(shard, read(shard.version));
      return this.stopwatch.time(Phase.fetch, () =>
        this.transfer.fetch(shard, choose(state), kernels),
      );
    });
    afterUnlock?.();
    this.replica.weightsChanged();
  }
}

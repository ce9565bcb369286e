import type { Floats } from '../../backends/native/kernels.js';
import type { Stopwatch } from '../../common/stopwatch.js';
import type { Replica } from '../../replicas/replica.js';
import { type Counter, increment, publish, read, waitFor } from '../../threadpool/counter.js';
import type { Cost, Job } from '../graph-group/jobs.js';
import { Phase } from '../logging/profile.js';
import { withShard } from './shard-access.js';
import {
  accumulatorOf,
  type Shard,
  type SharedParameters,
  smoothedOf,
  type State,
} from './shards.js';
import { type Route, routeBetween } from './transfers.js';

/** A version that no shard has, for a part of the replica that holds no snapshot. */
const NO_VERSION = -1;

const PULSE_MILLISECONDS = 50;

/** What a worker and the main thread tell each other during a job. */
export interface Lifeline {
  /** Above 0 when a worker has failed, so that what this one waits for may never come. */
  recalled: Counter;
  /** Counts up while this one waits for others, which shows that it is not the one that is stuck. */
  pulse: Counter;
}

/** A device worker's side of the shards: its replica, and the ways between the two. */
export class Device {
  /** All shards, beginning at this device's own, so that devices do not queue at one mutex. */
  readonly shards: Shard[];
  /** Among the devices of its process. */
  readonly index: number;
  /** Tensors alive after the last job. */
  tensors = 0;
  /** The version of each shard that the replica holds. */
  private readonly versions = new Map<Shard, number>();
  /** The shards whose part of the last gradient is still in the replica. */
  private unpushed = 0;
  private readonly route: Route;
  private readonly lifeline: Lifeline;

  constructor(
    readonly replica: Replica,
    readonly shared: SharedParameters,
    { index, devices, lifeline }: { index: number; devices: number; lifeline: Lifeline },
    private readonly stopwatch: Stopwatch,
  ) {
    const own = Math.floor((index * shared.shards.length) / devices);
    this.shards = [...shared.shards.slice(own), ...shared.shards.slice(0, own)];
    for (const shard of this.shards) this.versions.set(shard, NO_VERSION);
    this.index = index;
    this.lifeline = lifeline;
    this.route = routeBetween(replica, shared.shards);
  }

  /** Copies the shard's snapshot unless the replica has it, and returns its version. */
  fetchShard(shard: Shard): number {
    if (read(shard.version) !== this.versions.get(shard))
      this.fetch(shard, ({ snapshot }) => snapshot);
    return this.versions.get(shard)!;
  }

  /** What was not pushed of the last gradient is thrown away. */
  async computeGradients(job: Job): Promise<Cost> {
    if (this.unpushed > 0) this.replica.gradients.fill(0);
    this.unpushed = this.shards.length;
    const { cost, tensors } = await this.stopwatch.timeUntil(Phase.graph, () =>
      this.replica.accumulateGradients(job),
    );
    this.tensors = tensors;
    return cost;
  }

  /** Moves the shard's part of the replica's gradient into the accumulator of `update`. */
  pushShard(shard: Shard, update: number): void {
    this.unpushed--;
    this.stopwatch.time(Phase.push, () => this.route.prepare?.(shard));
    withShard(this.shared, shard, (state, kernels) => {
      const rest = this.stopwatch.time(Phase.push, () =>
        this.route.push(shard, accumulatorOf(state, update), kernels),
      );
      publish(shard.pushes, read(shard.pushes) + 1);
      return rest;
    })?.();
  }

  /** Blocks until the counter is `least` or more. If the worker is recalled first, it gives up its push. */
  waitFor(counter: Counter, least: number): boolean {
    while (!waitFor(counter, least, PULSE_MILLISECONDS)) {
      if (read(this.lifeline.recalled)) {
        this.route.abandonPush?.();
        return false;
      }
      increment(this.lifeline.pulse);
    }
    return true;
  }

  /** Loads the smoothed weights, or the true ones if there are none. Training must be at rest. */
  fetchForEvaluation(): void {
    for (const shard of this.shards) {
      this.fetch(shard, smoothedOf);
      this.versions.set(shard, NO_VERSION);
    }
  }

  private fetch(shard: Shard, choose: (state: State<Floats>) => Floats): void {
    withShard(this.shared, shard, (state, kernels) => {
      this.versions.set(shard, read(shard.version));
      return this.stopwatch.time(Phase.fetch, () =>
        this.route.fetch(shard, choose(state), kernels),
      );
    })?.();
  }
}

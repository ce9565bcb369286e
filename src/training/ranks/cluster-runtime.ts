import { range, sum } from '../../common/numbers.js';
import { Turns } from '../../common/turns.js';
import type { OptimizerStep } from '../../optimizers/optimizer.js';
import { allEnded, WorkerLost } from '../../replicas/recovery.js';
import { type Remote, remoteOf } from '../../threadpool/remote.js';
import type { Device, Runtime } from '../graph-group/runtime.js';
import type { SharedParameters } from '../shards/shards.js';
import type { RuntimeSetup } from '../workers/local-devices.js';
import type { Follower } from './follower.js';
import type { Leader } from './leader.js';
import { RankRuntime, scatter } from './rank-runtime.js';

/** What all ranks must do together, and in the same order. */
type Collective = Omit<Runtime, 'shared' | 'devices' | 'close'>;

/** The runtimes of all ranks, which the leader's graph group drives as if they were one. */
export class ClusterRuntime implements Runtime {
  readonly shared: SharedParameters;
  readonly devices: Device[];
  private readonly local: RankRuntime;
  private readonly ranks: Collective[];
  /** A validation hook may evaluate and save at once, and their transfers must not mix. */
  private readonly turns = new Turns();
  /** The steps that need not be taken again before the next update. */
  private readonly done = new Set<keyof Collective>();

  /** `counts` are the numbers of the followers' devices. `init` must follow. */
  constructor(
    private readonly leader: Leader,
    setup: RuntimeSetup,
    counts: number[],
  ) {
    const { followers, world } = leader;
    const theirs = followers.flatMap((each, i) =>
      range(counts[i]).map((device) => remoteDevice(each, device)),
    );
    this.local = new RankRuntime(world, setup);
    this.shared = setup.shared;
    this.devices = [...this.local.devices, ...theirs];
    this.ranks = [this.local, ...followers.map((each) => remoteOf<Collective>(each.callRuntime))];
  }

  /** Deals out the state that the leader's arrays hold, and starts all ranks on it. */
  async init(): Promise<void> {
    const { followers, world } = this.leader;
    await this.leader.together(() => [
      scatter(world, this.shared),
      ...followers.map((each) => each.scatter()),
    ]);
    await allEnded([this.local.init(), ...followers.map((each) => each.init())]);
  }

  async reduceGradient(update: number): Promise<number> {
    return sum(await this.together((rank) => rank.reduceGradient(update)));
  }

  async applyStep(step: OptimizerStep): Promise<void> {
    this.done.clear();
    await this.together((rank) => rank.applyStep(step));
  }

  async recover(update: number): Promise<void> {
    await allEnded(this.ranks.map((rank) => rank.recover(update)));
  }

  gatherState(): Promise<void> {
    return this.onceAnUpdate('gatherState');
  }

  spreadSmoothed(): Promise<void> {
    return this.onceAnUpdate('spreadSmoothed');
  }

  /** The followers stop when the leader dismisses them. */
  close(): Promise<void> {
    return this.local.close();
  }

  private onceAnUpdate(name: 'gatherState' | 'spreadSmoothed'): Promise<void> {
    return this.turns.take(async () => {
      if (!this.done.has(name)) await this.together((rank) => rank[name]());
      this.done.add(name);
    });
  }

  private together<T>(step: (rank: Collective) => Promise<T>): Promise<T[]> {
    return this.leader.together(() => this.ranks.map(step));
  }
}

function remoteDevice(follower: Remote<Follower>, device: number): Device {
  return remoteOf(async (name, args) => {
    const answer = await follower.callDevice(device, name, args);
    if (answer === 'lost') throw new WorkerLost();
    return answer.result;
  });
}

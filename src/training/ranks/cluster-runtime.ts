// The machines of all ranks, which the leader's graph group drives as if they were one.
import { range, sum } from '../../common/numbers.js';
import type { Stopwatch } from '../../common/stopwatch.js';
import { Turns } from '../../common/turns.js';
import type { Optimizer, OptimizerStep } from '../../optimizers/optimizer.js';
import type { Crew, DevicePool } from '../../replicas/device-pool.js';
import type { TrainingOptions } from '../options/all.js';
import type { SharedParameters } from '../shards/shards.js';
import type { Machinery, MachineSetup } from '../workers/local-runtime.js';
import type { Leader } from './leader.js';
import { type Collective, RankMachine } from './rank-runtime.js';

/** As `Promise.all`, but it waits for all even if one fails. */
async function allEnded<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

export class Cluster implements Machinery {
  readonly shared: SharedParameters;
  readonly devices: number;
  private readonly local: RankMachine;
  /** The rank of each device, and its number there. */
  private readonly places: [rank: number, device: number][];
  private hasBrokenFollower = false;
  /** A validation hook may evaluate and save at once, and their transfers must not mix. */
  private readonly turns = new Turns();
  /** The steps that need not be taken again before the next update. */
  private readonly done = new Set<Collective['name']>();

  constructor(
    private readonly leader: Leader,
    private readonly setup: MachineSetup,
    optimizer: Optimizer,
    stopwatch: Stopwatch,
  ) {
    this.local = new RankMachine(leader.world, leader.shareOf(0), setup, optimizer, stopwatch);
    this.shared = this.local.shared;
    this.places = leader.devices.flatMap((count, rank) =>
      range(count).map((device): [number, number] => [rank, device]),
    );
    this.devices = this.places.length;
  }

  get isBroken(): boolean {
    return this.hasBrokenFollower || this.local.isBroken;
  }

  get hasWorkers(): boolean {
    return this.local.hasWorkers;
  }

  async start(pools?: DevicePool[]): Promise<void> {
    const { options, model } = this.setup;
    await allEnded(this.leader.callAll('build', options as TrainingOptions, model.parameters));
    await this.together({ name: 'scatter' });
    await allEnded([this.local.start(pools), ...this.leader.callAll('start')]);
  }

  readonly attempt: Crew['attempt'] = async (index, name, message) => {
    if (this.isBroken) return undefined;
    const [rank, device] = this.places[index];
    if (rank === 0) return (await this.local.attempt(device, name, message)) as never;
    const { result, isBroken } = await this.leader.call(rank, 'attempt', device, name, message);
    this.hasBrokenFollower ||= isBroken;
    return result as never;
  };

  async sumOfSquares(update: number): Promise<number> {
    return sum((await this.together({ name: 'sumOfSquares', update })) as number[]);
  }

  async apply(step: OptimizerStep): Promise<void> {
    this.done.clear();
    await this.together({ name: 'apply', step });
  }

  async recover(update: number): Promise<void> {
    const [, ...areBroken] = await allEnded<boolean | void>([
      this.local.recover(update),
      ...this.leader.callAll('recover', update),
    ]);
    this.hasBrokenFollower = areBroken.includes(true);
  }

  collect(): Promise<void> {
    return this.onceAnUpdate('collect');
  }

  prepareEvaluation(): Promise<void> {
    return this.onceAnUpdate('prepareEvaluation');
  }

  /** The followers stop when the leader dismisses them. */
  stop(): Promise<void> {
    return this.local.stop();
  }

  private onceAnUpdate(name: 'collect' | 'prepareEvaluation'): Promise<void> {
    return this.turns.take(async () => {
      if (!this.done.has(name)) await this.together({ name });
      this.done.add(name);
    });
  }

  /** Returns each rank's result. If one fails, the others may wait for it for ever. */
  private async together(step: Collective): Promise<(number | void)[]> {
    const { leader } = this;
    if (leader.world.failure) throw leader.world.failure;
    try {
      const theirs = leader.callAll('takePart', step);
      return await leader.unlessLost(Promise.all([this.local.takePart(step), ...theirs]));
    } catch (error) {
      throw (leader.world.failure ??= error);
    }
  }
}

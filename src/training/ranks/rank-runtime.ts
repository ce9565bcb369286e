// One rank's machine. It owns a range of the weights, and trades gradients and snapshots with the others.
import type { Range } from '../../common/ranges.js';
import type { Stopwatch } from '../../common/stopwatch.js';
import type { World } from '../../mpi/world.js';
import type { Optimizer, OptimizerStep } from '../../optimizers/optimizer.js';
import { Phase } from '../logging/profile.js';
import { accumulatorOf, lastingArrays, partOf, smoothedOf } from '../shards/shards.js';
import { affinityOf, type Share } from '../workers/devices.js';
import { Machine, type MachineSetup } from '../workers/local-runtime.js';

/** What all ranks must do together, and in the same order. */
export type Collective =
  | { name: 'scatter' | 'collect' | 'prepareEvaluation' }
  | { name: 'sumOfSquares'; update: number }
  | { name: 'apply'; step: OptimizerStep };

export class RankMachine extends Machine {
  /** What each rank owns. */
  private readonly ranges: Range[];

  constructor(
    private readonly world: World,
    share: Share,
    setup: MachineSetup,
    optimizer: Optimizer,
    stopwatch: Stopwatch,
  ) {
    const cores = affinityOf(setup.options['cpu-affinity'], share);
    const options = { ...setup.options, 'cpu-affinity': cores };
    super({ ...setup, options }, optimizer, stopwatch, world);
    this.ranges = this.shared.rankRanges;
  }

  takePart(collective: Collective): Promise<number | void> {
    if (collective.name === 'sumOfSquares') return this.sumOfSquares(collective.update);
    return collective.name === 'apply' ? this.apply(collective.step) : this[collective.name]();
  }

  /** Before `start`: deals out the state, which is in the first rank's arrays. */
  async scatter(): Promise<void> {
    const { world, shared } = this;
    for (const array of lastingArrays(shared)) {
      await (world.rank > 0
        ? world.receive(0, partOf(array, shared.owned))
        : this.withOthers((rank) => world.send(rank, partOf(array, this.ranges[rank]))));
    }
    await this.allGather(shared.weights);
  }

  /** A reduce-scatter, and then the sum of squares of the owned range. */
  override async sumOfSquares(update: number): Promise<number> {
    const { shared } = this;
    const gradient = accumulatorOf(shared, update);
    if (this.gpuShards) await this.optimizerPool!.run('stageGradient', update);
    await this.timed(() =>
      this.withOthers((rank, i) =>
        this.trade(rank, partOf(gradient, this.ranges[rank]), shared.inboxes[i]),
      ),
    );
    await this.optimizerPool!.run('addInboxes', update);
    return super.sumOfSquares(update);
  }

  override async apply(step: OptimizerStep): Promise<void> {
    const { shared } = this;
    await super.apply(step);
    if (this.gpuShards) await this.optimizerPool!.run('stageSnapshot', undefined);
    // Not straight into the snapshot, which devices are fetching.
    await this.timed(() => this.allGather(shared.snapshot, accumulatorOf(shared, step.update)));
    await this.optimizerPool!.run('adoptSnapshot', step.update);
  }

  /** Only the first rank's arrays are made whole. */
  override async collect(): Promise<void> {
    const { world, shared } = this;
    await super.collect();
    for (const array of lastingArrays(shared)) {
      await (world.rank > 0
        ? world.send(0, partOf(array, shared.owned))
        : this.withOthers((rank) => world.receive(rank, partOf(array, this.ranges[rank]))));
    }
  }

  override async prepareEvaluation(): Promise<void> {
    await super.collect();
    await this.allGather(smoothedOf(this.shared));
    this.gpuShards?.uploadSmoothed();
  }

  /** Sends the owned range of `from` to all, and receives theirs into `to`. */
  private allGather(from: Float32Array, to = from): Promise<unknown> {
    const own = partOf(from, this.shared.owned);
    return this.withOthers((rank) => this.trade(rank, own, partOf(to, this.ranges[rank])));
  }

  private trade(rank: number, sent: Float32Array, received: Float32Array): Promise<unknown> {
    return Promise.all([this.world.receive(rank, received), this.world.send(rank, sent)]);
  }

  private withOthers(transfer: (rank: number, i: number) => Promise<unknown>): Promise<unknown> {
    return Promise.all(this.world.others.map(transfer));
  }

  private async timed(exchange: () => Promise<unknown>): Promise<void> {
    const began = performance.now();
    await exchange();
    this.stopwatch.add(Phase.exchange, (performance.now() - began) / 1000);
  }
}

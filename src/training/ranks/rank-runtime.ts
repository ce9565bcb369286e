// One rank's runtime. It owns a range of the weights, and trades gradients and snapshots with the others.
import type { World } from '../../mpi/world.js';
import type { OptimizerStep } from '../../optimizers/optimizer.js';
import { Phase } from '../logging/profile.js';
import {
  accumulatorOf,
  lastingArrays,
  partOf,
  type SharedParameters,
  smoothedOf,
} from '../shards/shards.js';
import type { RuntimeSetup } from '../workers/local-devices.js';
import { LocalRuntime } from '../workers/local-runtime.js';

/** Before the followers make their runtimes: deals out the state, which is in the first rank's arrays. */
export async function scatter(world: World, shared: SharedParameters): Promise<void> {
  for (const array of lastingArrays(shared)) {
    await (world.rank > 0
      ? world.receive(0, partOf(array, shared.owned))
      : withOthers(world, (rank) => world.send(rank, partOf(array, shared.rankRanges[rank]))));
  }
  await allGather(world, shared, shared.weights);
}

/** Sends the owned range of `from` to all, and receives theirs into `to`. */
function allGather(
  world: World,
  shared: SharedParameters,
  from: Float32Array,
  to = from,
): Promise<unknown> {
  const own = partOf(from, shared.owned);
  return withOthers(world, (rank) => world.trade(rank, own, partOf(to, shared.rankRanges[rank])));
}

function withOthers(
  world: World,
  transfer: (rank: number, i: number) => Promise<unknown>,
): Promise<unknown> {
  return Promise.all(world.others.map(transfer));
}

export class RankRuntime extends LocalRuntime {
  constructor(
    private readonly world: World,
    setup: RuntimeSetup,
  ) {
    super(setup);
  }

  /** A reduce-scatter, and then the sum of squares of the owned range. */
  override async reduceGradient(update: number): Promise<number> {
    const { world, shared } = this;
    const gradient = accumulatorOf(shared, update);
    if (this.gpuShards) await this.optimizerPool.run('stageGradient', update);
    await this.setup.stopwatch.timeUntil(Phase.exchange, () =>
      withOthers(world, (rank, i) =>
        world.trade(rank, partOf(gradient, shared.rankRanges[rank]), shared.inboxes[i]),
      ),
    );
    await this.optimizerPool.run('addInboxes', update);
    return super.reduceGradient(update);
  }

  override async applyStep(step: OptimizerStep): Promise<void> {
    const { world, shared } = this;
    await super.applyStep(step);
    if (this.gpuShards) await this.optimizerPool.run('stageSnapshot');
    // Not straight into the snapshot, which devices are fetching.
    await this.setup.stopwatch.timeUntil(Phase.exchange, () =>
      allGather(world, shared, shared.snapshot, accumulatorOf(shared, step.update)),
    );
    await this.optimizerPool.run('adoptSnapshot', step.update);
  }

  /** Only the first rank's arrays are made whole. */
  override async gatherState(): Promise<void> {
    const { world, shared } = this;
    await super.gatherState();
    for (const array of lastingArrays(shared)) {
      await (world.rank > 0
        ? world.send(0, partOf(array, shared.owned))
        : withOthers(world, (rank) => world.receive(rank, partOf(array, shared.rankRanges[rank]))));
    }
  }

  override async spreadSmoothed(): Promise<void> {
    await super.gatherState();
    await allGather(this.world, this.shared, smoothedOf(this.shared));
    this.gpuShards?.uploadSmoothed();
  }
}

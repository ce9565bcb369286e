import { withMemoryAdvice } from '../../backends/out-of-memory.js';
import type { OptimizerStep } from '../../optimizers/optimizer.js';
import { measuredRanges } from '../../optimizers/parameter-groups.js';
import { type Placement, placeThreads } from '../../system/cores.js';
import { publish } from '../../threadpool/counter.js';
import type { Device, Runtime } from '../graph-group/runtime.js';
import { hasShardsOnGpus, optimizerThreads } from '../graph-group/settings.js';
import { GpuShards } from '../shards/gpu-shards.js';
import { withShard } from '../shards/shard-access.js';
import type { SharedParameters } from '../shards/shards.js';
import type { RuntimeSetup } from './local-devices.js';
import { OptimizerPool } from './optimizer-pool.js';

/** The shards, device workers and optimizer threads of one process. */
export class LocalRuntime implements Runtime {
  readonly shared: SharedParameters;
  readonly devices: Device[];
  protected readonly gpuShards?: GpuShards;
  protected readonly optimizerPool: OptimizerPool;
  private readonly cores: Placement;

  /** Starts the optimizer's threads on the state that the arrays hold. `init` must follow. */
  constructor(protected readonly setup: RuntimeSetup) {
    const { options, hardware, layout, shared, pool, stopwatch } = setup;
    this.shared = shared;
    this.devices = pool.devices;
    const threads = optimizerThreads(options, hardware, pool.devices.length);
    this.cores = placeThreads(options['cpu-affinity'], pool.devices.length, threads);
    if (hasShardsOnGpus(options, hardware))
      this.gpuShards = new GpuShards(shared, setup.optimizer, hardware.gpus);
    else setup.optimizer.start(shared.weights, shared.snapshot);
    const measured = measuredRanges(layout, options['parameter-groups']);
    this.optimizerPool = new OptimizerPool(shared, measured, this.cores.optimizers, stopwatch);
  }

  /** Resolves when every device has built its replica. */
  init(): Promise<void> {
    const { options, hardware, model, shared, pool } = this.setup;
    const common = {
      ...hardware,
      model,
      shared,
      devices: pool.devices.length,
      profile: options.profile,
      isRepeatable: options['sync-sgd'] || pool.devices.length === 1,
    };
    return pool.load(
      (worker, index, signals) =>
        worker.start({
          ...common,
          index,
          signals,
          gpu: hardware.gpus[index],
          cores: this.cores.devices[index],
        }),
      shared.shards.map(({ mutex }) => mutex),
    );
  }

  reduceGradient(update: number): Promise<number> {
    return this.optimizerPool.sumOfSquares(update);
  }

  async applyStep(step: OptimizerStep): Promise<void> {
    if (step.resets) await this.optimizerPool.run('reset', step.resets);
    await this.optimizerPool.run('apply', step);
  }

  async recover(update: number): Promise<void> {
    this.setup.pool.requireReplaceable(update);
    for (const shard of this.shared.shards) {
      withShard(this.shared, shard, ({ accumulators }) => {
        for (const accumulator of accumulators) accumulator.fill(0);
        publish(shard.pushes, 0);
      });
    }
    await this.setup.pool.replaceFailed();
  }

  async gatherState(): Promise<void> {
    if (this.gpuShards && this.setup.pool.hasRunawayWorker) throw new Error('a GPU may not answer');
    this.gpuShards?.download();
  }

  /** The shards have them already. */
  async spreadSmoothed(): Promise<void> {}

  async close(): Promise<void> {
    const { pool } = this.setup;
    await Promise.all([pool.close(), this.optimizerPool.destroy()]);
    if (!pool.hasRunawayWorker) this.gpuShards?.close();
  }
}

export function withLoadingAdvice<T>(
  { options, hardware }: RuntimeSetup,
  load: () => Promise<T>,
): Promise<T> {
  const remedy = hasShardsOnGpus(options, hardware)
    ? 'Add --optimizer-offload or --adam-moments bfloat16, or use more devices'
    : 'Use a smaller model';
  return withMemoryAdvice('loading the model', remedy, load);
}

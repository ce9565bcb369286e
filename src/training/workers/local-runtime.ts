// The shards, device workers and optimizer threads of one process.
import type { Logger } from 'pino';
import type { Hardware } from '../../backends/choose.js';
import type { DeviceOptions } from '../../backends/options.js';
import { withMemoryAdvice } from '../../backends/out-of-memory.js';
import type { Stopwatch } from '../../common/stopwatch.js';
import type { Values } from '../../config/option.js';
import { Layout } from '../../models/layout.js';
import type { ModelSource } from '../../models/model.js';
import type { Place } from '../../mpi/launch.js';
import type { Optimizer, OptimizerStep } from '../../optimizers/optimizer.js';
import type { LearningRateOptions, OptimizerOptions } from '../../optimizers/options.js';
import { measuredRanges } from '../../optimizers/parameter-groups.js';
import { Crew, type DevicePool } from '../../replicas/device-pool.js';
import { placeThreads, usableCores } from '../../system/cores.js';
import { publish } from '../../threadpool/counter.js';
import type { graphGroupOptions } from '../options/graph-group.js';
import { GpuShards } from '../shards/gpu-shards.js';
import { withShard } from '../shards/shard-access.js';
import { createSharedParameters, type SharedParameters } from '../shards/shards.js';
import { OptimizerPool } from './optimizer-pool.js';

export interface MachineSetup extends Hardware {
  options: Values<typeof graphGroupOptions> &
    OptimizerOptions &
    LearningRateOptions &
    Pick<DeviceOptions, 'cpu-affinity'>;
  model: ModelSource;
  /** Those of this process. */
  devices: number;
  logger: Logger;
}

/** What a graph group trains on: one machine, or all ranks of an MPI job. */
export interface Machinery extends Pick<Crew, 'attempt' | 'isBroken'> {
  /** This process's arrays. */
  readonly shared: SharedParameters;
  readonly devices: number;
  /** Whether it has taken over the pools that `start` was given. */
  readonly hasWorkers: boolean;
  /** Starts the threads on the state that the arrays hold. Resolves when every device has its model. */
  start(pools?: DevicePool[]): Promise<void>;
  /** Of the gradient of an update that has all its pushes. `apply` must follow. */
  sumOfSquares(update: number): Promise<number>;
  apply(step: OptimizerStep): Promise<void>;
  /**
   * After a worker has failed, once no other is running and the optimizer is at rest: throws away all
   * pushes that are not in the weights, since one may be half-finished, and replaces the worker.
   */
  recover(update: number): Promise<void>;
  /** Brings this process's weights and optimizer state up to date. */
  collect(): Promise<void>;
  /** Lets every device fetch the smoothed weights. */
  prepareEvaluation(): Promise<void>;
  /** Stops every thread at once. */
  stop(): Promise<void>;
}

/** More threads than this only wait for the host's memory. */
const MOST_THREADS_BESIDE_GPUS = 16;

export class Machine implements Machinery {
  readonly shared: SharedParameters;
  readonly devices: number;
  protected gpuShards?: GpuShards;
  protected optimizerPool?: OptimizerPool;
  private readonly layout: Layout;
  private readonly onGpus: boolean;
  private crew?: Crew;

  constructor(
    private readonly setup: MachineSetup,
    private readonly optimizer: Optimizer,
    protected readonly stopwatch: Stopwatch,
    place?: Place,
  ) {
    const { options, devices } = setup;
    this.devices = devices;
    this.layout = new Layout(setup.model.parameters);
    this.onGpus = setup.backend === 'cuda' && !options['optimizer-offload'];
    const usualShards = this.onGpus ? devices : Math.max(4 * devices, 2 * this.threadsBesideGpus);
    const shards = options.shards || usualShards;
    this.shared = createSharedParameters(this.layout, shards, optimizer, place);
  }

  get isBroken(): boolean {
    return this.crew!.isBroken;
  }

  get hasWorkers(): boolean {
    return this.crew !== undefined;
  }

  async start(pools?: DevicePool[]): Promise<void> {
    const { options, devices, backend, precision, gpus, model, logger } = this.setup;
    const { shared, onGpus } = this;
    const threads = options['optimizer-threads'] || this.usualThreads;
    const placement = placeThreads(options['cpu-affinity'], devices, threads);
    const common = { devices, backend, precision, model, shared, profile: options.profile };
    const setups = placement.devices.map((cores, index) => ({
      ...common,
      index,
      cores,
      gpu: gpus[index],
    }));
    const mutexes = shared.shards.map(({ mutex }) => mutex);
    const timeoutSeconds = options['worker-timeout'];
    const crew = (this.crew = new Crew({ setups, mutexes, timeoutSeconds, logger }, pools));
    const remedy = onGpus
      ? 'Add --optimizer-offload or --adam-moments bfloat16, or use more devices'
      : 'Use a smaller model';
    await withMemoryAdvice('loading the model', remedy, async () => {
      if (onGpus) this.gpuShards = new GpuShards(shared, this.optimizer, gpus);
      else shared.snapshot.set(shared.weights);
      this.optimizerPool = new OptimizerPool(
        shared,
        measuredRanges(this.layout, options['parameter-groups']),
        placement.optimizers,
        this.stopwatch,
      );
      await crew.start();
    });
  }

  readonly attempt: Crew['attempt'] = (device, name, message) =>
    this.crew!.attempt(device, name, message);

  sumOfSquares(update: number): Promise<number> {
    return this.optimizerPool!.sumOfSquares(update);
  }

  apply(step: OptimizerStep): Promise<void> {
    return this.optimizerPool!.apply(step);
  }

  async recover(update: number): Promise<void> {
    this.crew!.requireMendable(update);
    for (const shard of this.shared.shards) {
      withShard(this.shared, shard, ({ accumulators }) => {
        for (const accumulator of accumulators) accumulator.fill(0);
        publish(shard.pushes, 0);
      });
    }
    await this.crew!.mend();
  }

  async collect(): Promise<void> {
    if (this.gpuShards && this.crew!.hasLostControl) throw new Error('a GPU may not answer');
    this.gpuShards?.download();
  }

  /** The shards have them already. */
  async prepareEvaluation(): Promise<void> {}

  async stop(): Promise<void> {
    await Promise.all([this.crew?.dismiss(), this.optimizerPool?.destroy()]);
    if (!this.crew?.hasLostControl) this.gpuShards?.close();
  }

  private get usualThreads(): number {
    const { devices, options } = this.setup;
    // For shards on GPUs, a thread only queues work and waits for a norm.
    if (this.onGpus) return devices;
    // On a CPU the optimizer has the cores of devices that wait, and most asynchronous ones do not.
    return this.threadsBesideGpus || (options['sync-sgd'] ? devices : Math.ceil(devices / 2));
  }

  /** The cores that GPUs leave to an optimizer on the host. 0 without GPUs. */
  private get threadsBesideGpus(): number {
    const { length } = this.setup.gpus;
    return length && Math.min(Math.max(1, usableCores() - length), MOST_THREADS_BESIDE_GPUS);
  }
}

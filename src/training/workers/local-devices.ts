import type { Logger } from 'pino';
import type { Hardware } from '../../backends/choose.js';
import { connectGpus, describeLink } from '../../backends/cuda/peers.js';
import { Stopwatch } from '../../common/stopwatch.js';
import { Layout } from '../../models/layout.js';
import type { ModelSource } from '../../models/model.js';
import type { Place } from '../../mpi/launch.js';
import { Optimizer } from '../../optimizers/optimizer.js';
import { DevicePool } from '../../replicas/device-pool.js';
import type { Footprint } from '../../system/memory.js';
import {
  affinityOf,
  ALONE,
  type CoreShare,
  deviceCount,
  hasShardsOnGpus,
  shardCount,
} from '../graph-group/settings.js';
import type { TrainingOptions } from '../options/all.js';
import { createSharedParameters, type SharedParameters } from '../shards/shards.js';
import type * as DeviceWorker from './device-worker.js';
import { devicesThatFit, footprintOf } from './host-memory.js';

export type TrainingPool = DevicePool<typeof DeviceWorker>;

/** What one process trains with. The arrays of `optimizer` and `shared` are still to be filled. */
export interface RuntimeSetup {
  options: TrainingOptions;
  model: ModelSource;
  hardware: Hardware;
  pool: TrainingPool;
  layout: Layout;
  optimizer: Optimizer;
  shared: SharedParameters;
  footprint: Footprint;
  /** Where the time of all threads has gone. */
  stopwatch: Stopwatch;
}

export interface Equipment extends Hardware {
  devices: number;
}

/** The hardware and the device workers of this process, which are chosen before the model is known. */
export class LocalDevices {
  readonly pool: TrainingPool;

  constructor(
    options: TrainingOptions,
    readonly hardware: Hardware,
    private readonly logger: Logger,
    private readonly share: CoreShare = ALONE,
  ) {
    this.pool = new DevicePool(
      {
        module: new URL('device-worker.js', import.meta.url),
        timeoutSeconds: options['worker-timeout'],
        provingTasks: ['computeGradients', 'answer', 'peakBytes'],
        logger,
      },
      deviceCount(options, hardware.gpus, share),
    );
  }

  get equipment(): Equipment {
    return { ...this.hardware, devices: this.pool.devices.length };
  }

  /** Keeps as many devices as memory can hold with this model, and sets the shards' memory aside. */
  async allocate(given: TrainingOptions, model: ModelSource, place?: Place): Promise<RuntimeSetup> {
    const { hardware, pool, share } = this;
    const options = { ...given, 'cpu-affinity': affinityOf(given['cpu-affinity'], share) };
    const workload = { ...hardware, options, parameters: model.parameters, place };
    await pool.keep(devicesThatFit(workload, pool.devices.length, share.ranksOnCores));
    if (hasShardsOnGpus(options, hardware)) this.connect();
    const layout = new Layout(model.parameters);
    const optimizer = new Optimizer(options, layout);
    const shards = shardCount(options, hardware, pool.devices.length);
    const shared = createSharedParameters(layout, shards, optimizer, place);
    const footprint = footprintOf(workload);
    return {
      options,
      model,
      hardware,
      pool,
      layout,
      optimizer,
      shared,
      footprint,
      stopwatch: new Stopwatch(),
    };
  }

  private connect(): void {
    for (const link of connectGpus(this.hardware.gpus))
      if (link.offered && !link.direct) this.logger.warn(describeLink(link));
  }
}

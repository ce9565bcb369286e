import type { Gpu } from '../backends/gpus.js';
import { nativeKernels } from '../backends/native/addon.js';
import type { Floats } from '../backends/native/kernels.js';
import { tensorflowEnvironment } from '../backends/tensorflow/installation.js';
import { Layout } from '../models/layout.js';
import type { ModelSource } from '../models/model.js';
import { SHARED_DESCRIPTORS, WorkerProcess } from '../threadpool/worker-process.js';
import { mapFlatArrays } from './mapped-arrays.js';
import type * as ReplicaProcess from './replica-process.js';
import type { Computed, Replica, SeededSlice } from './replica.js';

/**
 * tfjs-node numbers its tensors in 32 bits, and frees none once that has wrapped around. So a process is
 * replaced after this many slices and queries, each of which may then make 200,000.
 */
const MOST_PASSES = 10_000;

/**
 * A replica in a process of its own, which is the only way to give TensorFlow one GPU of several.
 *
 * Its flat arrays are memory that both processes map. The device thread still does the fetching and
 * pushing, so the process holds no lock, and its death cannot leave a shard locked or half-written.
 * The memory is in files without names: they are gone when the last process that maps them is.
 */
export class ProcessReplica implements Replica {
  readonly weights: Floats;
  readonly gradients: Floats;
  private readonly descriptors = SHARED_DESCRIPTORS.map(() =>
    nativeKernels().addon!.createSharedFile(),
  );
  private process?: WorkerProcess<typeof ReplicaProcess>;
  private passes = 0;
  private isStale = false;

  static async create(
    ...args: ConstructorParameters<typeof ProcessReplica>
  ): Promise<ProcessReplica> {
    const replica = new ProcessReplica(...args);
    await replica.current(0);
    return replica;
  }

  constructor(
    private readonly model: ModelSource,
    private readonly device: { gpu?: Gpu; isRepeatable?: boolean } = {},
    private readonly mostPasses = MOST_PASSES,
  ) {
    const { size } = new Layout(model.parameters);
    ({ weights: this.weights, gradients: this.gradients } = mapFlatArrays(this.descriptors, size));
  }

  weightsChanged(): void {
    this.isStale = true;
  }

  async accumulateGradients(job: SeededSlice[]): Promise<Computed> {
    return (await this.current(job.length)).call.accumulateGradients(job);
  }

  async peakBytes(slice: unknown): Promise<number> {
    return (await this.current(1)).call.peakBytes(slice);
  }

  async answer(query: unknown): Promise<unknown> {
    return (await this.current(1)).call.answer(query);
  }

  async close(): Promise<void> {
    await this.process?.destroy();
  }

  /** A process that has the latest weights, for so many more passes. */
  private async current(passes: number): Promise<WorkerProcess<typeof ReplicaProcess>> {
    if (!this.process || this.passes >= this.mostPasses) {
      await this.close();
      const module = new URL('replica-process.js', import.meta.url);
      const { gpu, isRepeatable } = this.device;
      const env = tensorflowEnvironment(gpu, isRepeatable);
      this.process = new WorkerProcess('Its TensorFlow process', module, env, this.descriptors);
      this.passes = 0;
      await this.process.call.start(this.model, gpu);
    }
    if (this.isStale) await this.process.call.weightsChanged();
    this.isStale = false;
    this.passes += passes;
    return this.process;
  }
}

import { cpu, tf, tidyValues } from '../backends/tf.js';
import { cuda } from '../backends/cuda/addon.js';
import { CudaBackend } from '../backends/cuda/backend.js';
import type { Stream } from '../backends/cuda/streams.js';
import { alignedFloats } from '../backends/native/addon.js';
import { NativeBackend } from '../backends/native/backend.js';
import { FusedTape } from '../backends/native/fused-tape.js';
import type { Floats } from '../backends/native/kernels.js';
import { Layout, type Slot } from '../models/layout.js';
import type { Loss, Model, ModelSource, Weights } from '../models/model.js';
import { viewTensors } from '../models/tensors.js';
import { flatKernels } from '../optimizers/kernels.js';
import { type Job, totalCost } from '../training/graph-group/jobs.js';
import type { Computed, FlatArrays, Replica } from './replica.js';

/** A replica on this thread's tfjs backend. */
export class ThreadReplica implements Replica {
  readonly weights: Floats;
  readonly gradients: Floats;
  readonly stream?: Stream;
  private model!: Model;
  private readonly variables: Record<string, tf.Variable> = {};
  /** The variables' values as they were fetched. */
  private views: Weights;
  private readonly accumulators: Weights;
  /** Whether the loss has turned out to need tfjs's tape. */
  private hasStockOps = false;

  static async create(
    { module, options, parameters }: ModelSource,
    arrays?: FlatArrays,
  ): Promise<ThreadReplica> {
    const { createModel } = await import(module);
    const replica = new ThreadReplica(new Layout(parameters), arrays);
    replica.adopt(await createModel(options, replica.variables));
    return replica;
  }

  private constructor(
    private readonly layout: Layout,
    arrays?: FlatArrays,
  ) {
    const backend = tf.backend();
    const flat = (): Floats =>
      backend instanceof NativeBackend
        ? backend.flatArray(layout.size)
        : alignedFloats(layout.size);
    this.weights = arrays?.weights ?? flat();
    this.gradients = arrays?.gradients ?? flat();
    this.accumulators = viewTensors(layout, this.gradients);
    if (backend instanceof CudaBackend) this.stream = backend.stream;
    this.views = viewTensors(layout, this.weights);
    for (const { name, frozen, isState } of layout.slots) {
      this.variables[name] = tf.variable(this.views[name], !frozen && !isState);
      if (this.variables[name].trainable && backend instanceof NativeBackend)
        backend.bindAccumulator(this.views[name], this.accumulators[name]);
    }
  }

  private adopt(model: Model): void {
    this.model = model;
    if (!model.variables) return;
    for (const [name, ours] of Object.entries(this.variables)) {
      const theirs: tf.Variable | undefined = model.variables[name];
      if (!theirs)
        throw new Error(`The model has no variable ${name} here. Make it the same each time`);
      theirs.assign(ours);
      this.variables[name] = Object.assign(theirs, { trainable: ours.trainable });
      ours.dispose();
    }
  }

  /** On our own backends and tfjs's CPU one, the variables are views of `weights`. Any other needs them copied. */
  weightsChanged(): void {
    if (tf.backend() instanceof cpu.MathBackendCPU) return;
    tf.dispose(this.views);
    this.views = viewTensors(this.layout, this.weights);
    for (const [name, view] of Object.entries(this.views)) this.variables[name].assign(view);
  }

  answer(query: unknown): unknown {
    const answer = this.model.answer(query);
    this.finishWork();
    return answer;
  }

  accumulateGradients(job: Job): Computed {
    const costs = tidyValues(() => {
      const losses = job.map(({ slice, seed }) => {
        let loss!: Loss;
        const sum = tf.tidy(() =>
          this.differentiate(() => (loss = this.model.loss(slice, seed)).sum as tf.Scalar),
        );
        if (this.model.variables) this.requireUnassigned();
        this.collectState(loss.labels);
        return { ...loss, sum };
      });
      this.finishWork();
      return losses.map((loss) => ({ ...loss, sum: loss.sum.dataSync()[0] }));
    });
    return { cost: totalCost(costs), tensors: tf.memory().numTensors };
  }

  async peakBytes(slice: unknown): Promise<number> {
    const backend = tf.backend();
    const run = (): void =>
      void this.accumulateGradients([{ slice, seed: 0, batch: 0, lines: [] }]);
    const before = tf.memory().numBytes;
    const bytes =
      backend instanceof NativeBackend
        ? backend.peakBytes(run)
        : (await tf.profile(run)).peakBytes - before;
    this.gradients.fill(0);
    return bytes;
  }

  /** The one place where a job waits for its GPU. Afterwards other streams may use the flat arrays. */
  private finishWork(): void {
    if (this.stream) cuda().synchronize();
  }

  /** Returns the loss, and adds its gradient to `gradients`. */
  private differentiate(computeLoss: () => tf.Scalar): tf.Scalar {
    const backend = tf.backend();
    if (backend instanceof NativeBackend && this.model.hasNoCustomGradients && !this.hasStockOps) {
      // An attempt that fails must free its tensors before the next one starts.
      const loss = tf.tidy(() => new FusedTape(backend).differentiate(computeLoss));
      if (loss) return loss;
      this.hasStockOps = true;
    }
    const { value, grads } = tf.variableGrads(computeLoss, Object.values(this.variables));
    this.collect(grads);
    return value;
  }

  /** Adds the gradients that their kernels did not already write into the flat array. */
  private collect(grads: tf.NamedTensorMap): void {
    for (const slot of this.layout.slots) {
      const gradient: tf.Tensor | undefined = grads[this.variables[slot.name].name];
      if (gradient && gradient.dataId !== this.accumulators[slot.name].dataId)
        this.addTo(slot, gradient, 1);
    }
  }

  /** A variable that is assigned to stops being a view of `weights`, and would miss every update. */
  private requireUnassigned(): void {
    const assigned = this.layout.slots.find(
      ({ name, isState }) => !isState && this.variables[name].dataId !== this.views[name].dataId,
    );
    if (!assigned) return;
    throw new Error(
      `The loss assigns to ${assigned.name}, which is trainable. Compute with a changed copy of it, or make it not trainable`,
    );
  }

  /** What the loss has assigned to state goes to the shards as a change, in the place of a gradient. */
  private collectState(labels: number): void {
    for (const slot of this.layout.slots.filter(({ isState }) => isState)) {
      const [variable, fetched] = [this.variables[slot.name], this.views[slot.name]];
      if (variable.dataId === fetched.dataId) continue;
      if (!slot.frozen) tf.tidy(() => this.addTo(slot, tf.sub(variable, fetched), labels));
      variable.assign(fetched);
    }
  }

  private addTo({ begin, end }: Slot, tensor: tf.Tensor, factor: number): void {
    const [backend, total] = [tf.backend(), this.gradients.subarray(begin, end)];
    if (backend instanceof NativeBackend)
      return backend.addon.combine(total, 1, backend.floats(tensor), factor, total);
    const values = tensor.dataSync<'float32'>();
    flatKernels().addAndClear(
      total as Float32Array,
      factor === 1 ? values.slice() : values.map((value) => value * factor),
    );
  }
}

import { registerStockGradients } from '../backends/activate.js';
import { cuda } from '../backends/cuda/addon.js';
import { CudaBackend } from '../backends/cuda/backend.js';
import type { Stream } from '../backends/cuda/streams.js';
import { alignedFloats } from '../backends/native/addon.js';
import { NativeBackend } from '../backends/native/backend.js';
import { withUnit } from '../backends/native/bfloat16.js';
import { FusedTape } from '../backends/native/fused-tape.js';
import { HostBackend } from '../backends/native/host-backend.js';
import type { Floats } from '../backends/native/kernels.js';
import { cpu, tf, tidyValues } from '../backends/tf.js';
import { Layout, type Slot } from '../models/layout.js';
import type { Loss, Model, ModelSource, Weights } from '../models/model.js';
import { viewTensors } from '../models/tensors.js';
import { flatKernels } from '../optimizers/kernels.js';
import {
  type Computed,
  type FlatArrays,
  type Replica,
  type SeededSlice,
  totalCost,
} from './replica.js';

function flatArray(size: number): Floats {
  const backend = tf.backend();
  return backend instanceof NativeBackend && size > 0
    ? backend.flatArray(size)
    : alignedFloats(size);
}

function atTrainingPrecision<T>(action: () => T): T {
  const backend = tf.backend();
  const unit = backend instanceof HostBackend && backend.bfloat16Unit;
  return unit ? withUnit(unit, action) : action();
}

/** Puts a model's own variables in the place of ours, with our values. */
function adoptVariables(
  own: Record<string, tf.Variable>,
  variables: Record<string, tf.Variable>,
): void {
  for (const [name, ours] of Object.entries(variables)) {
    const theirs: tf.Variable | undefined = own[name];
    if (!theirs)
      throw new Error(`The model has no variable ${name} here. Make it the same each time`);
    theirs.assign(ours);
    variables[name] = Object.assign(theirs, { trainable: ours.trainable });
    ours.dispose();
  }
}

/** A replica on this thread's tfjs backend. */
export class ThreadReplica implements Replica {
  readonly stream?: Stream;
  private readonly accumulators: Weights;
  /** Whether the loss has turned out to need tfjs's tape. */
  private hasStockOps = false;

  static async create(
    { module, options, parameters }: ModelSource,
    arrays?: FlatArrays,
  ): Promise<ThreadReplica> {
    const { createModel } = await import(module);
    const layout = new Layout(parameters);
    const { weights, gradients } = arrays ?? {
      weights: flatArray(layout.size),
      gradients: flatArray(layout.size),
    };
    const views = viewTensors(layout, weights);
    const variables = Object.fromEntries(
      layout.slots.map(({ name, frozen, isState }) => [
        name,
        tf.variable(views[name], !frozen && !isState),
      ]),
    );
    const model: Model = await createModel(options, variables);
    if (model.variables) adoptVariables(model.variables, variables);
    return new ThreadReplica(model, layout, weights, gradients, variables, views);
  }

  private constructor(
    private readonly model: Model,
    private readonly layout: Layout,
    readonly weights: Floats,
    readonly gradients: Floats,
    private readonly variables: Record<string, tf.Variable>,
    /** The variables' values as they were fetched. */
    private views: Weights,
  ) {
    const backend = tf.backend();
    this.accumulators = viewTensors(layout, gradients);
    if (backend instanceof CudaBackend) {
      this.stream = backend.stream;
      for (const view of Object.values(views)) backend.weightCopies.allow(backend.floats(view));
    }
    for (const [name, { trainable }] of Object.entries(variables)) {
      if (trainable && backend instanceof NativeBackend)
        backend.bindAccumulator(views[name], this.accumulators[name]);
    }
  }

  /** On our own backends and tfjs's CPU one, the variables are views of `weights`. Any other needs them copied. */
  weightsChanged(): void {
    const backend = tf.backend();
    if (backend instanceof CudaBackend) backend.weightCopies.invalidate();
    if (backend instanceof cpu.MathBackendCPU) return;
    tf.dispose(this.views);
    this.views = viewTensors(this.layout, this.weights);
    for (const [name, view] of Object.entries(this.views)) this.variables[name].assign(view);
  }

  answer(query: unknown): unknown {
    const answer = this.model.answer(query);
    // A user's loss may assign to its state in validation too.
    for (const [name, variable] of Object.entries(this.model.variables ?? {}))
      if (variable.dataId !== this.views[name].dataId) variable.assign(this.views[name]);
    this.finishWork();
    return answer;
  }

  accumulateGradients(job: SeededSlice[]): Computed {
    const costs = tidyValues(() => {
      const losses = job.map(({ slice, seed }) => {
        let loss!: Loss;
        const computeLoss = (): tf.Scalar => (loss = this.model.loss(slice, seed)).sum as tf.Scalar;
        const sum = tf.tidy(() => atTrainingPrecision(() => this.differentiate(computeLoss)));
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
    const run = (): void => void this.accumulateGradients([{ slice, seed: 0 }]);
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
    // Only now, since their module takes time and memory that fused ops alone do not need.
    registerStockGradients();
    const byTape = (): ReturnType<typeof tf.variableGrads> =>
      tf.variableGrads(computeLoss, Object.values(this.variables));
    // Only a custom model has variables of its own.
    const { value, grads } =
      backend instanceof CudaBackend && this.model.variables
        ? backend.withoutFallbacks(byTape)
        : byTape();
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
      const variable = this.variables[slot.name];
      const fetched = this.views[slot.name];
      if (variable.dataId === fetched.dataId) continue;
      if (!slot.frozen) tf.tidy(() => this.addTo(slot, tf.sub(variable, fetched), labels));
      variable.assign(fetched);
    }
  }

  private addTo({ begin, end }: Slot, tensor: tf.Tensor, factor: number): void {
    const backend = tf.backend();
    const total = this.gradients.subarray(begin, end);
    if (backend instanceof NativeBackend)
      return backend.addon.combine(total, 1, backend.floats(tensor), factor, total);
    const values = tensor.dataSync<'float32'>();
    flatKernels().addAndClear(
      total as Float32Array,
      factor === 1 ? values.slice() : values.map((value) => value * factor),
    );
  }
}

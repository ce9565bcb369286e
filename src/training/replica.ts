import { tf } from '../backends/tf.js';
import { alignedFloats } from '../backends/native/addon.js';
import { NativeBackend } from '../backends/native/backend.js';
import { FusedTape } from '../backends/native/fused-tape.js';
import { Layout } from '../models/layout.js';
import type { Loss, Model, ModelSource, Weights } from '../models/model.js';
import { viewTensors } from '../models/tensors.js';
import { flatKernels } from '../optimizers/kernels.js';
import { type Cost, type Job, totalCost } from './jobs.js';

/** One device's own copy of the model, with flat arrays of its weights and gradients. */
export class Replica {
  readonly weights: Float32Array;
  /** Zeros between jobs: a push empties it. */
  readonly gradients: Float32Array;
  readonly model: Model;
  private readonly layout: Layout;
  private readonly variables: Record<string, tf.Variable> = {};
  private readonly accumulators: Weights;
  /** Whether the loss has turned out to need tfjs's tape. */
  private hasStockOps = false;

  static async create({ module, options, parameters }: ModelSource): Promise<Replica> {
    const { createModel } = await import(module);
    return new Replica(new Layout(parameters), (weights) => createModel(options, weights));
  }

  private constructor(layout: Layout, createModel: (weights: Weights) => Model) {
    this.layout = layout;
    this.weights = alignedFloats(layout.size);
    this.gradients = alignedFloats(layout.size);
    this.accumulators = viewTensors(layout, this.gradients);
    const backend = tf.backend();
    const views = viewTensors(layout, this.weights);
    for (const { name, frozen } of layout.slots) {
      this.variables[name] = tf.variable(views[name], !frozen);
      if (frozen || !(backend instanceof NativeBackend)) continue;
      backend.bindAccumulator(views[name], this.accumulators[name]);
    }
    this.model = createModel(this.variables);
  }

  /** Adds the gradients of the job's slices to `gradients`, one slice after another. */
  accumulateGradients(job: Job): Cost {
    const costs = job.map(({ slice, seed }) =>
      tf.tidy(() => {
        let loss!: Loss;
        const value = this.differentiate(
          () => (loss = this.model.loss(slice, seed)).sum as tf.Scalar,
        );
        return { sum: value.dataSync()[0], count: loss.count, labels: loss.labels };
      }),
    );
    return totalCost(costs);
  }

  /** The most memory that tensors take, beyond the weights, while the slice's gradient is computed. */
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

  /** Returns the loss, and adds its gradient to `gradients`. */
  private differentiate(computeLoss: () => tf.Scalar): tf.Scalar {
    const backend = tf.backend();
    if (backend instanceof NativeBackend && !this.hasStockOps) {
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
    for (const { name, begin, end } of this.layout.slots) {
      const gradient: tf.Tensor | undefined = grads[this.variables[name].name];
      if (!gradient || gradient.dataId === this.accumulators[name].dataId) continue;
      const copy = Float32Array.from(gradient.dataSync());
      flatKernels().addAndClear(this.gradients.subarray(begin, end), copy);
    }
  }
}

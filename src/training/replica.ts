import * as tf from '@tensorflow/tfjs-core';
import { alignedFloats } from '../backends/native/addon.js';
import { NativeBackend } from '../backends/native/backend.js';
import { Layout } from '../models/layout.js';
import type { Model, ModelSource, Weights } from '../models/model.js';
import { viewTensors } from '../models/tensors.js';
import { flatKernels } from '../optimizers/kernels.js';
import type { Cost, Job } from './jobs.js';

/** One device's own copy of the model, with flat arrays of its weights and gradients. */
export class Replica {
  readonly weights: Float32Array;
  /** Zeros between jobs: a push empties it. */
  readonly gradients: Float32Array;
  readonly model: Model;
  /** Time spent on gradients so far. */
  computeSeconds = 0;
  private readonly layout: Layout;
  private readonly variables: Record<string, tf.Variable> = {};
  private readonly accumulators: Weights;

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
    for (const [name, view] of Object.entries(viewTensors(layout, this.weights))) {
      this.variables[name] = tf.variable(view);
      if (backend instanceof NativeBackend) backend.bindAccumulator(view, this.accumulators[name]);
    }
    this.model = createModel(this.variables);
  }

  /** Adds the gradients of the job's slices to `gradients`, one slice after another. */
  accumulateGradients(job: Job): Cost {
    const began = performance.now();
    const cost = { sum: 0, labels: 0 };
    for (const { slice, seed } of job) {
      tf.tidy(() => {
        const { value, grads } = tf.variableGrads(() => {
          const loss = this.model.loss(slice, seed);
          cost.labels += loss.count;
          return loss.sum as tf.Scalar;
        }, Object.values(this.variables));
        cost.sum += value.dataSync()[0];
        this.collect(grads);
      });
    }
    this.computeSeconds += (performance.now() - began) / 1000;
    return cost;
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

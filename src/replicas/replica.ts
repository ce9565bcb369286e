import type { Stream } from '../backends/cuda/streams.js';
import type { Floats } from '../backends/native/kernels.js';
import type { Cost, Job } from '../training/graph-group/jobs.js';

export interface FlatArrays {
  readonly weights: Floats;
  /** Zeros between jobs: a push empties it. */
  readonly gradients: Floats;
}

export interface Computed {
  cost: Cost;
  /** Tensors alive afterwards. */
  tensors: number;
}

/** One device's own copy of the model, with flat arrays of its weights and gradients. */
export interface Replica extends FlatArrays {
  /** The stream that computes on the flat arrays, if they are on a GPU. */
  readonly stream?: Stream;
  /** Must follow every write to `weights`. */
  weightsChanged(): void;
  /** Adds the gradients of the job's slices to `gradients`, one slice after another. */
  accumulateGradients(job: Job): Computed | Promise<Computed>;
  /** The most memory that tensors take, beyond the weights, while the slice's gradient is computed. */
  peakBytes(slice: unknown): Promise<number>;
  /** The model's answer, or a promise of it. */
  answer(query: unknown): unknown;
  /** Of a replica that has a process of its own. Only the thread that started that can wait for its end. */
  close?(): Promise<void>;
}

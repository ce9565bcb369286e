import type { Stream } from '../backends/cuda/streams.js';
import type { Floats } from '../backends/native/kernels.js';
import { sum } from '../common/numbers.js';

/** A part of a batch, with the seed of its dropout. */
export interface SeededSlice {
  slice: unknown;
  seed: number;
}

/** The value of a `Loss`, or of several added up. */
export interface Cost {
  sum: number;
  count: number;
  labels: number;
  metrics?: number[];
}

export function totalCost(costs: Cost[]): Cost {
  const total = (key: 'sum' | 'count' | 'labels'): number => sum(costs.map((cost) => cost[key]));
  const metrics = costs[0]?.metrics?.map((_, i) => sum(costs.map((cost) => cost.metrics![i])));
  const cost = { sum: total('sum'), count: total('count'), labels: total('labels') };
  return metrics ? { ...cost, metrics } : cost;
}

export interface Answered {
  answer: unknown;
  /** What the backend has had to say for the log. */
  notices: string[];
}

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
  accumulateGradients(job: SeededSlice[]): Computed | Promise<Computed>;
  /** The most memory that tensors take, beyond the weights, while the slice's gradient is computed. */
  peakBytes(slice: unknown): Promise<number>;
  /** The model's answer, or a promise of it. */
  answer(query: unknown): unknown;
  /** Of a replica that has a process of its own. Only the thread that started that can wait for its end. */
  close?(): Promise<void>;
}

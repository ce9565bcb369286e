// All that the graph groups know of a model and its data.
import type { Tensor } from '@tensorflow/tfjs-core';

export interface ParameterSpec {
  name: string;
  shape: number[];
  /** Initial values: all equal to `fill`, or uniform between `-range` and `range`. */
  start: { fill: number } | { range: number };
}

export type Weights = Record<string, Tensor>;

/** A model on one device, bound to that device's weights. */
export interface Model<Slice = unknown, Query = unknown, Answer = unknown> {
  /** The training loss as a scalar sum, with the number of labels in it. `seed` drives dropout. */
  loss(slice: Slice, seed: number): { sum: Tensor; count: number };
  /** Anything else that is asked of the model, such as translations. No gradient is taken. */
  answer(query: Query): Answer;
}

/** How each device worker gets its model, since code cannot be posted to a thread. */
export interface ModelSource {
  /** The URL of a module that exports `createModel(options, weights): Model`. */
  module: string;
  options: unknown;
  parameters: ParameterSpec[];
}

export interface Batch<Slice = unknown> {
  /** Examples in the batch, which is the most slices that it can be cut into. */
  size: number;
  labels: number;
  /** Exactly `parts` slices of about equal work, none empty. They are posted to other threads. */
  split(parts: number): Slice[];
}

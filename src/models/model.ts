// All that the graph groups know of a model and its data.
import type { Tensor, Variable } from '@tensorflow/tfjs-core';

/** What holds for a tensor after each update: no negative value, or bounds on its norms over `axes`. */
export type Constraint =
  | { kind: 'nonNegative' }
  | {
      kind: 'norm';
      axes: number[];
      min: number;
      max: number;
      /** The share of the way to the bounds that an update moves a norm. */
      rate: number;
    };

export interface ParameterSpec {
  name: string;
  shape: number[];
  /** Initial values: all equal to `fill`, or uniform between `-range` and `range`. */
  start: { fill: number } | { range: number };
  /** Whether it gets no gradient. */
  frozen?: boolean;
  /** Whether it is not trained, but moves by the mean of what the loss assigns to it. */
  isState?: boolean;
  /** Whether it maps one layer's units to another's, along its last axis. Embeddings and the output layer do not. */
  isHiddenMatrix?: boolean;
  constraint?: Constraint;
}

export type Weights = Record<string, Tensor>;

export interface Loss {
  /** A scalar: the sum over the slice, whose gradient is taken. */
  sum: Tensor;
  /** What the log divides the sum by. */
  count: number;
  /** What the gradient is normalised by: the labels that were predicted. */
  labels: number;
  /** The sums of anything else that the model measures. */
  metrics?: number[];
}

/** A model on one device, bound to that device's weights. */
export interface Model<Slice = unknown, Query = unknown, Answer = unknown> {
  /** A promise that the loss never calls `tf.customGrad`, which lets a lighter tape be tried on it. */
  hasNoCustomGradients?: boolean;
  /** The model's own variables, if it does not use the weights that it was given. They take their place. */
  variables?: Record<string, Variable>;
  /** `seed` drives dropout. */
  loss(slice: Slice, seed: number): Loss;
  /** Anything else that is asked of the model, such as translations. No gradient is taken. */
  answer(query: Query): Answer;
}

/** How each device worker gets its model, since code cannot be posted to a thread. */
export interface ModelSource {
  /** The URL of a module that exports `createModel(options, weights): Model`, or a promise of that. */
  module: string;
  options: unknown;
  parameters: ParameterSpec[];
}

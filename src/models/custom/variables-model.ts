import type { Scalar, Tensor, Variable } from '@tensorflow/tfjs-core';

/** Tensors, alone or in arrays and objects. In a batch, each has a row for each example. */
export type Tensors = Tensor | Tensors[] | { [name: string]: Tensors };

export interface VariablesModel {
  /** One that is not trainable is state, which the loss may assign to. */
  variables: Record<string, Variable>;
  /** The mean over the batch's examples. In validation `training` is false, and what it assigns is undone. */
  loss(batch: Tensors, mode: { training: boolean }): Scalar;
  /** @internal Of a LayersModel: the loss, and the means of its other metrics. */
  measure?(batch: Tensors, training: boolean): [loss: Scalar, ...metrics: Scalar[]];
  /** What a validation hook's `predict` runs. */
  predict?(inputs: Tensors): Tensors;
}

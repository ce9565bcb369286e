import type { Scalar, Tensor, Variable } from '@tensorflow/tfjs-core';

/** Tensors, alone or in arrays and objects. In a batch, each has a row for each example. */
export type Tensors = Tensor | Tensors[] | { [name: string]: Tensors };

export interface VariablesModel {
  /** One that is not trainable is state, which the loss may assign to. */
  variables: Record<string, Variable>;
  /** The mean over the batch's examples. */
  loss(batch: Tensors): Scalar;
  /** What a validation hook's `predict` runs. */
  predict?(inputs: Tensors): Tensors;
}

// Attention whose queries, keys and values come from one product. Only a GPU has kernels for these ops, since
// it is faster on one wide product than on three narrow ones.
import { tf } from '../tf.js';
import { attention, type AttentionAttrs } from './attention.js';
import { fusedOp } from './fused.js';
import { linear } from './linear.js';

/** The matrices all have one shape. Without those of the queries, only keys and values are made. */
export type ProjectionInputs = Record<'x' | 'wk' | 'bk' | 'wv' | 'bv', tf.Tensor> &
  Partial<Record<'wq' | 'bq', tf.Tensor>>;

/** The matrices and the biases, each in the order of the result's columns. */
export function partsOf({
  wq,
  bq,
  wk,
  bk,
  wv,
  bv,
}: ProjectionInputs): Record<'matrices' | 'biases', tf.Tensor[]> {
  return wq && bq
    ? { matrices: [wq, wk, wv], biases: [bq, bk, bv] }
    : { matrices: [wk, wv], biases: [bk, bv] };
}

/** `x w + b` for the queries, the keys and the values, side by side. */
export const jointProjection = fusedOp(
  'GraphgroupJointProjection',
  (inputs: ProjectionInputs, _attrs: object) => {
    const { matrices, biases } = partsOf(inputs);
    return linear.plain(
      { x: inputs.x, w: tf.concat(matrices, 1), bias: tf.concat(biases, -1) },
      {},
    );
  },
);

/** `attention`, where `kv` has the keys and the values side by side. Without it, they follow the queries in `q`. */
export const jointAttention = fusedOp(
  'GraphgroupJointAttention',
  (inputs: { q: tf.Tensor; kv?: tf.Tensor }, attrs: AttentionAttrs) => {
    const [q, k, v] = inputs.kv
      ? [inputs.q, ...tf.split(inputs.kv, 2, 1)]
      : tf.split(inputs.q, 3, 1);
    return attention.plain({ q, k, v }, attrs);
  },
);

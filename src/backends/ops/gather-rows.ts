import { tf } from '../tf.js';

/** `tf.gather` on the first axis. Its own gradient makes one pass for each row of `x`; this scatters. */
export function gatherRows(x: tf.Tensor, rows: Int32Array): tf.Tensor {
  const gather = tf.customGrad((input) => ({
    value: tf.gather(input as tf.Tensor, tf.tensor1d(rows, 'int32')),
    gradFunc: (dy: tf.Tensor) =>
      tf.scatterND(tf.tensor2d(rows, [rows.length, 1], 'int32'), dy, x.shape),
  }));
  return gather(x);
}

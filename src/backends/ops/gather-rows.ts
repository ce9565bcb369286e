import { tf } from '../tf.js';

/** Row i of the result is the sum of the rows of `x` whose entry in `rows` is i. */
function sumRows(x: tf.Tensor, rows: Int32Array, shape: number[]): tf.Tensor {
  // To repeat its results, TensorFlow would move a scatter off the GPU. It keeps a segment sum there.
  return tf.getBackend() === 'tensorflow'
    ? tf.unsortedSegmentSum(x, tf.tensor1d(rows, 'int32'), shape[0])
    : tf.scatterND(tf.tensor2d(rows, [rows.length, 1], 'int32'), x, shape);
}

/** `tf.gather` on the first axis. Its own gradient makes one pass for each row of `x`; this scatters. */
export function gatherRows(x: tf.Tensor, rows: Int32Array): tf.Tensor {
  const gather = tf.customGrad((input) => ({
    value: tf.gather(input as tf.Tensor, tf.tensor1d(rows, 'int32')),
    gradFunc: (dy: tf.Tensor) => sumRows(dy, rows, x.shape),
  }));
  return gather(x);
}

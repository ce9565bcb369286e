import { tf } from '../tf.js';
import { fusedOp } from './fused.js';

/**
 * Gives hypothesis i the rows of hypothesis `parents[i]` in `past`, followed by row i of `latest`.
 * In `past` and in the result, each hypothesis has a run of rows, of `length` and one more.
 */
export const extendPast = fusedOp(
  'GraphgroupExtendPast',
  (
    { past, latest }: { past: tf.Tensor; latest: tf.Tensor },
    { parents, length }: { parents: Int32Array; length: number },
  ) => {
    const width = latest.shape[1]!;
    const inherited = tf.gather(
      tf.reshape(past, [-1, length * width]),
      tf.tensor1d(parents, 'int32'),
    );
    return tf.reshape(tf.concat([inherited, latest], 1), [-1, width]);
  },
);

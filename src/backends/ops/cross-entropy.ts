// A classifier's last steps. In stock ops they and their gradients take forty kernels, which is most of a small model's.
import { tf } from '../tf.js';
import { fusedOp } from './fused.js';

/** How far from 0 and from 1 tfjs's losses keep a probability. */
export const PROBABILITY_MARGIN = 1e-7;

/** Along the last axis. */
export const softmax = fusedOp('GraphgroupSoftmax', ({ x }: { x: tf.Tensor }, _attrs: object) =>
  tf.softmax(x),
);

/** tfjs's `categoricalCrossentropy`, along the last axis. The targets have the shape of `x`, and get no gradient. */
export const crossEntropy = fusedOp(
  'GraphgroupCrossEntropy',
  ({ x }: { x: tf.Tensor }, { targets }: { targets: tf.Tensor }) => {
    const shares = tf.div(x, tf.sum(x, -1, true));
    const kept = tf.clipByValue(shares, PROBABILITY_MARGIN, 1 - PROBABILITY_MARGIN);
    return tf.neg(tf.sum(tf.mul(targets, tf.log(kept)), -1));
  },
);

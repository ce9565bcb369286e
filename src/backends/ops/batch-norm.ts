import { range } from '../../common/numbers.js';
import { tf } from '../tf.js';
import { fusedOp } from './fused.js';

/** Batch normalisation in training: each channel, on the last axis, by its own mean and variance in `x`. */
export const normalizeBatch = fusedOp(
  'GraphgroupNormalizeBatch',
  (
    { x, scale, offset }: { x: tf.Tensor; scale?: tf.Tensor; offset?: tf.Tensor },
    attrs: {
      epsilon: number;
      /** The op writes the means here, and then the variances. Its gradient reads them. */
      moments: Float32Array;
    },
  ) => {
    const { mean, variance } = tf.moments(x, range(x.rank - 1));
    attrs.moments.set([...mean.dataSync(), ...variance.dataSync()]);
    const standard = tf.div(tf.sub(x, mean), tf.sqrt(tf.add(variance, attrs.epsilon)));
    return tf.add(tf.mul(standard, scale ?? 1), offset ?? 0);
  },
);

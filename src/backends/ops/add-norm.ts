import { tf } from '../tf.js';
import { type Dropout, NO_DROPOUT, plainDropout } from './dropout.js';
import { fusedOp } from './fused.js';

/** Marian's. */
export const NORM_EPSILON = 1e-6;

type AddNormInputs = {
  x: tf.Tensor;
  residual?: tf.Tensor;
  /** Without it, rows are not normalised. */
  scale?: tf.Tensor;
  bias?: tf.Tensor;
};

interface AddNormAttrs {
  dropout?: Dropout;
  /** RMS normalisation: the mean of a row is left in it. */
  rms?: boolean;
  /** What is added to a row's variance. */
  epsilon?: number;
}

/** `norm(dropout(x) + residual)`, where each of the three parts is optional. */
export const addNorm = fusedOp(
  'GraphgroupAddNorm',
  ({ x, residual, scale, bias }: AddNormInputs, attrs: AddNormAttrs) => {
    const { dropout = NO_DROPOUT, rms, epsilon = NORM_EPSILON } = attrs;
    const dropped = plainDropout(x, dropout);
    const sum = residual ? tf.add(dropped, residual) : dropped;
    if (!scale) return tf.clone(sum);
    const deviation = rms ? sum : tf.sub(sum, tf.mean(sum, -1, true));
    const variance = tf.mean(tf.square(deviation), -1, true);
    const scaled = tf.mul(tf.mul(deviation, tf.rsqrt(tf.add(variance, epsilon))), scale);
    return bias ? tf.add(scaled, bias) : scaled;
  },
);

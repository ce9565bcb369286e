import { tf } from '../tf.js';
import { fusedOp } from './fused.js';
import { linear } from './linear.js';

/** States of shape [tokens, width], and an output layer whose `w` is [words, width]. */
export type OutputInputs = { x: tf.Tensor; w: tf.Tensor; bias?: tf.Tensor };

interface OutputAttrs {
  labels: Int32Array;
  /** The share of each label's probability that is spread over the whole vocabulary. */
  smoothing: number;
}

/** The cross-entropy of each token. It has no gradient: train with `outputLoss`. */
export const tokenCosts = fusedOp(
  'GraphgroupTokenCosts',
  (inputs: OutputInputs, { labels, smoothing }: OutputAttrs) => {
    const words = inputs.w.shape[0];
    const logProbabilities = tf.logSoftmax(linear.plain(inputs, { transposed: true }));
    const right = tf.cast(tf.oneHot(tf.tensor1d(labels, 'int32'), words), 'float32');
    const target = tf.add(tf.mul(right, 1 - smoothing), smoothing / words);
    return tf.neg(tf.sum(tf.mul(target, logProbabilities), -1));
  },
);

/** KL(own ‖ twin's) of each token's distribution, where tokens 2i and 2i + 1 are twins. */
function divergences(inputs: OutputInputs): tf.Tensor {
  const own = tf.logSoftmax(linear.plain(inputs, { transposed: true }));
  const [even, odd] = tf.split(tf.reshape(own, [own.shape[0] / 2, -1]), 2, 1);
  const twins = tf.reshape(tf.concat([odd, even], 1), own.shape);
  return tf.sum(tf.mul(tf.exp(own), tf.sub(own, twins)), -1);
}

interface LossAttrs extends OutputAttrs {
  labelWeights?: Float32Array;
  /** How much of its divergence from its twin is added to each token's cost. */
  divergence?: number;
}

/** The weighted sum of `tokenCosts`. The kernel never holds the logits of all tokens at once. */
export const outputLoss = fusedOp(
  'GraphgroupOutputLoss',
  (inputs: OutputInputs, attrs: LossAttrs) => {
    let costs = tokenCosts.plain(inputs, attrs);
    if (attrs.divergence) costs = tf.add(costs, tf.mul(divergences(inputs), attrs.divergence));
    return tf.sum(attrs.labelWeights ? tf.mul(costs, tf.tensor1d(attrs.labelWeights)) : costs);
  },
);

/** The logarithm of each row's softmax denominator. It has no gradient. */
export const logSumExp = fusedOp('GraphgroupLogSumExp', ({ x }: { x: tf.Tensor }, _attrs: object) =>
  tf.logSumExp(x, -1),
);

/**
 * Each token's `k` most probable words, best first, as a tensor of shape [2, tokens, k]: their
 * log-probabilities, then their ids. It has no gradient.
 */
export const bestWords = fusedOp(
  'GraphgroupBestWords',
  (inputs: OutputInputs, { k }: { k: number }) => {
    const { values, indices } = tf.topk(
      tf.logSoftmax(linear.plain(inputs, { transposed: true })),
      k,
    );
    return tf.stack([values, tf.cast(indices, 'float32')]);
  },
);

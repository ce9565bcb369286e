import * as tf from '@tensorflow/tfjs-core';
import { logSumExp } from '../backends/ops/output.js';

/** The `width` best next words of each hypothesis, best first. */
export interface Candidates {
  width: number;
  words: Int32Array;
  /** The weighted sum of the models' log-probabilities. */
  scores: Float32Array;
  /** Each model's own log-probabilities of the same words. */
  features: Float32Array[];
}

/** Takes one matrix of logits from each model of an ensemble, and disposes of them. */
export function bestWords(logits: tf.Tensor[], weights: number[], most: number): Candidates {
  const size = logits[0].shape[1]!;
  const width = Math.min(most, size);
  // The normaliser is the same for all words of a row, so logits rank as log-probabilities do.
  const { words, features } = tf.tidy(() => {
    const mixed = logits
      .map((each, i) => (weights[i] === 1 ? each : tf.mul(each, weights[i])))
      .reduce((total, each) => tf.add(total, each));
    const best = tf.topk(mixed, width).indices.dataSync<'int32'>();
    const rowOf = (i: number): number => Math.floor(i / width);
    const places = tf.tensor1d(
      best.map((word, i) => rowOf(i) * size + word),
      'int32',
    );
    const logProbabilities = logits.map((x) => {
      const totals = logSumExp({ x }, {}).dataSync();
      const picked = tf.gather(tf.reshape(x, [-1]), places).dataSync<'float32'>();
      return picked.map((logit, i) => logit - totals[rowOf(i)]);
    });
    return { words: best, features: logProbabilities };
  });
  tf.dispose(logits);
  const scores = features[0].map((_, i) =>
    features.reduce((total, feature, model) => total + weights[model] * feature[i], 0),
  );
  return { width, words, scores, features };
}

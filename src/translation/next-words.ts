import { tf, tidyValues } from '../backends/tf.js';
import { linear } from '../backends/ops/linear.js';
import { bestWords, logSumExp, type OutputInputs } from '../backends/ops/output.js';

/** The `width` best next words of each hypothesis, best first. */
export interface Candidates {
  width: number;
  words: Int32Array;
  /** The weighted sum of the models' log-probabilities. */
  scores: Float32Array;
  /** Each model's own log-probabilities of the same words. */
  features: Float32Array[];
}

type Found = Pick<Candidates, 'words' | 'features'>;

/** `bestWords` returns ids as float32, which is exact for any vocabulary within the limit. */
function bestOfOne(output: OutputInputs, k: number): Found {
  const both = bestWords(output, { k }).dataSync<'float32'>();
  const half = both.length / 2;
  return { words: new Int32Array(both.subarray(half)), features: [both.subarray(0, half)] };
}

function bestOfEnsemble(outputs: OutputInputs[], weights: number[], k: number): Found {
  const logits = outputs.map((output) => linear(output, { transposed: true }));
  // The normaliser is the same for all words of a row, so logits rank as log-probabilities do.
  const mixed = logits
    .map((each, i) => tf.mul(each, weights[i]))
    .reduce((total, each) => tf.add(total, each));
  const words = tf.topk(mixed, k).indices.dataSync<'int32'>();
  const rowOf = (i: number): number => Math.floor(i / k);
  const indices = tf.tensor1d(
    words.map((word, i) => rowOf(i) * mixed.shape[1]! + word),
    'int32',
  );
  const features = logits.map((x) => {
    const totals = logSumExp({ x }, {}).dataSync();
    const picked = tf.gather(tf.reshape(x, [-1]), indices).dataSync<'float32'>();
    return picked.map((logit, i) => logit - totals[rowOf(i)]);
  });
  return { words, features };
}

/** Takes the output layer of each model of an ensemble, and disposes of its states. */
export function nextWords(outputs: OutputInputs[], weights: number[], most: number): Candidates {
  const width = Math.min(most, outputs[0].w.shape[0]);
  const isPlain = outputs.length === 1 && weights[0] > 0;
  const { words, features } = tidyValues(() =>
    isPlain ? bestOfOne(outputs[0], width) : bestOfEnsemble(outputs, weights, width),
  );
  for (const { x } of outputs) x.dispose();
  const scores = new Float32Array(words.length);
  for (const [model, feature] of features.entries()) {
    for (let i = 0; i < scores.length; i++) scores[i] += weights[model] * feature[i];
  }
  return { width, words, scores, features };
}

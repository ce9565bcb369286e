import { tf, tidyValues } from '../backends/tf.js';
import { NO_WORD } from '../backends/ops/embed.js';
import { linear } from '../backends/ops/linear.js';
import { bestWords, logSumExp, type OutputInputs } from '../backends/ops/output.js';
import { sampleWords, type SamplingAttrs } from '../backends/ops/sample-words.js';

/** The `width` best next words of each hypothesis, best first. */
export interface Candidates {
  width: number;
  words: Int32Array;
  /** The weighted sum of the models' log-probabilities. */
  scores: Float32Array;
  /** What each word adds to its path: its score, or in sampling its noisy one. -Infinity rules it out. */
  gains: Float32Array;
  /** Each model's own log-probabilities of the same words. */
  features: Float32Array[];
}

/** What takes the place of choosing the likeliest words. */
export interface Steering {
  sampling?: Omit<SamplingAttrs, 'k'>;
  /** For each hypothesis, the only word that may follow, or NO_WORD. */
  forced?: Int32Array;
}

type Found = Pick<Candidates, 'words' | 'features'> & { noisyScores?: Float32Array };

/** The ops return ids as float32, which is exact for any vocabulary within the limit. */
function halvesOf(both: Float32Array): { scores: Float32Array; words: Int32Array } {
  const half = both.length / 2;
  return { scores: both.subarray(0, half), words: new Int32Array(both.subarray(half)) };
}

function logitsOf(output: OutputInputs): tf.Tensor {
  return linear(output, { transposed: true });
}

/** The normaliser is the same for all words of a row, so this ranks as the log-probabilities' sum does. */
function mix(logits: tf.Tensor[], weights: number[]): tf.Tensor {
  return logits
    .map((each, i) => (weights[i] === 1 ? each : tf.mul(each, weights[i])))
    .reduce((total, each) => tf.add(total, each));
}

/** `words` has equally many for each row of the logits. */
function logProbabilitiesOf(words: Int32Array, logits: tf.Tensor): Float32Array {
  const [rows, columns] = logits.shape as number[];
  const rowOf = (i: number): number => Math.floor(i / (words.length / rows));
  const indices = tf.tensor1d(
    words.map((word, i) => rowOf(i) * columns + word),
    'int32',
  );
  const totals = logSumExp({ x: logits }, {}).dataSync();
  const picked = tf.gather(tf.reshape(logits, [-1]), indices).dataSync<'float32'>();
  return picked.map((logit, i) => logit - totals[rowOf(i)]);
}

function best(outputs: OutputInputs[], weights: number[], k: number): Found {
  if (outputs.length === 1 && weights[0] > 0) {
    const { words, scores } = halvesOf(bestWords(outputs[0], { k }).dataSync<'float32'>());
    return { words, features: [scores] };
  }
  const logits = outputs.map(logitsOf);
  const words = tf.topk(mix(logits, weights), k).indices.dataSync<'int32'>();
  return { words, features: logits.map((each) => logProbabilitiesOf(words, each)) };
}

function sampled(outputs: OutputInputs[], weights: number[], attrs: SamplingAttrs): Found {
  const logits = outputs.map(logitsOf);
  const { words, scores } = halvesOf(sampleWords(mix(logits, weights), attrs));
  const features = logits.map((each) => logProbabilitiesOf(words, each));
  return { words, features, noisyScores: scores };
}

/** Puts each forced word first in its row, and returns those rows. The others stay as they are without forcing. */
function force(
  found: Found,
  outputs: OutputInputs[],
  forced: Int32Array,
  width: number,
): Int32Array {
  const rows = Int32Array.from(forced.keys()).filter((row) => forced[row] !== NO_WORD);
  if (rows.length === 0) return rows;
  const words = rows.map((row) => forced[row]);
  const features = tidyValues(() =>
    outputs.map((output) => {
      const x = tf.gather(output.x, tf.tensor1d(rows, 'int32'));
      return logProbabilitiesOf(words, logitsOf({ ...output, x }));
    }),
  );
  for (const [i, row] of rows.entries()) {
    found.words[row * width] = words[i];
    for (const [model, feature] of features.entries())
      found.features[model][row * width] = feature[i];
    // The only word that can be drawn is certain.
    if (found.noisyScores) found.noisyScores[row * width] = 0;
  }
  return rows;
}

/** Takes the output layer of each model of an ensemble, and disposes of its states. */
export function nextWords(
  outputs: OutputInputs[],
  weights: number[],
  most: number,
  { sampling, forced }: Steering = {},
): Candidates {
  const width = Math.min(most, outputs[0].w.shape[0]);
  const found = tidyValues(() =>
    sampling ? sampled(outputs, weights, { ...sampling, k: width }) : best(outputs, weights, width),
  );
  const forcedRows = forced ? force(found, outputs, forced, width) : [];
  for (const { x } of outputs) x.dispose();
  const { words, features } = found;
  const scores = new Float32Array(words.length);
  for (const [model, feature] of features.entries()) {
    for (let i = 0; i < scores.length; i++) scores[i] += weights[model] * feature[i];
  }
  const gains = found.noisyScores ?? scores;
  for (const row of forcedRows) gains.fill(-Infinity, row * width + 1, (row + 1) * width);
  return { width, words, scores, gains, features };
}

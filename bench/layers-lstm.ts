// An embedding and an LSTM, of the kind that is trained on IMDB's reviews, and texts to classify.
import type { LayersModel } from '@tensorflow/tfjs-layers';
import tfl = require('@tensorflow/tfjs-layers');
import { tf } from '#dist/backends/tf.js';
import { Random } from '#dist/common/random.js';
import { compiled, type Examples, glorot } from './layers-task.js';

export const TRAINING_EXAMPLES = 1536;

const WORDS = 10_000;
const STEPS = 100;
/** Each of the two classes has so many words of its own, and they make up this share of its texts. */
const TELLING_WORDS = 10;
const TELLING_SHARE = 0.25;

export default function createModel(): LayersModel {
  const layers = [
    tfl.layers.embedding({
      inputDim: WORDS,
      outputDim: 128,
      inputLength: STEPS,
      embeddingsInitializer: tfl.initializers.randomUniform({ seed: 1 }),
    }),
    // tfjs's default for the recurrent weights, an orthogonal matrix, takes it seconds to make.
    tfl.layers.lstm({ units: 128, kernelInitializer: glorot(2), recurrentInitializer: glorot(3) }),
    tfl.layers.dense({ units: 1, activation: 'sigmoid', kernelInitializer: glorot(4) }),
  ];
  return compiled(layers, 'binaryCrossentropy');
}

export function examples(count: number, seed: number): Examples {
  const random = new Random(seed);
  const ys = new Float32Array(count).map(() => random.below(2));
  const xs = new Int32Array(count * STEPS).map((_, i) =>
    random.uniform() < TELLING_SHARE
      ? ys[Math.floor(i / STEPS)] * TELLING_WORDS + random.below(TELLING_WORDS)
      : // Low numbers are frequent, as in a vocabulary that is sorted by frequency.
        2 * TELLING_WORDS + Math.floor((WORDS - 2 * TELLING_WORDS) ** random.uniform()),
  );
  return { xs: tf.tensor2d(xs, [count, STEPS], 'int32'), ys: tf.tensor2d(ys, [count, 1]) };
}

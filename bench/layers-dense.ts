// A dense classifier, and points to classify.
import type { LayersModel } from '@tensorflow/tfjs-layers';
import tfl = require('@tensorflow/tfjs-layers');
import { tf } from '#dist/backends/tf.js';
import { range } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';
import { compiled, draw, type Examples, glorot } from './layers-task.js';

export const TRAINING_EXAMPLES = 16_384;

const INPUTS = 784;
const CLASSES = 10;
/** A class is several clusters, so that no linear model separates it, and they overlap in the noise. */
const CLUSTERS = 40;
const FEATURES = 16;
const SPREAD = 0.7;
const PIXEL_NOISE = 0.5;

export default function createModel(): LayersModel {
  const { dense } = tfl.layers;
  const layers = [
    dense({ inputShape: [INPUTS], units: 512, activation: 'relu', kernelInitializer: glorot(1) }),
    dense({ units: 256, activation: 'relu', kernelInitializer: glorot(2) }),
    dense({ units: CLASSES, activation: 'softmax', kernelInitializer: glorot(3) }),
  ];
  return compiled(layers, 'categoricalCrossentropy');
}

/** Points around the clusters' centres, projected up to the inputs. */
export function examples(count: number, seed: number): Examples {
  const world = new Random(1);
  const random = new Random(seed);
  const centres = range(CLUSTERS).map(() => draw(world, FEATURES));
  const directions = range(FEATURES).map(() => draw(world, INPUTS, FEATURES ** -0.5));
  const xs = draw(random, count * INPUTS, PIXEL_NOISE);
  const ys = new Float32Array(count * CLASSES);
  for (let row = 0; row < count; row++) {
    const cluster = random.below(CLUSTERS);
    ys[row * CLASSES + (cluster % CLASSES)] = 1;
    for (const [feature, offset] of draw(random, FEATURES, SPREAD * Math.sqrt(3)).entries()) {
      const amount = centres[cluster][feature] + offset;
      const direction = directions[feature];
      for (let i = 0; i < INPUTS; i++) xs[row * INPUTS + i] += amount * direction[i];
    }
  }
  return { xs: tf.tensor2d(xs, [count, INPUTS]), ys: tf.tensor2d(ys, [count, CLASSES]) };
}

// A convolutional classifier of the kind that is trained on MNIST, and drawings to classify.
import type { LayersModel, layers as Layers } from '@tensorflow/tfjs-layers';
import tfl = require('@tensorflow/tfjs-layers');
import { tf } from '#dist/backends/tf.js';
import { range } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';
import { compiled, draw, type Examples, glorot } from './layers-task.js';

export const TRAINING_EXAMPLES = 2048;

const SIDE = 28;
const CLASSES = 10;
/** A class is a line through so many corners. */
const CORNERS = 5;
/** In pixels: how far from the centre a corner lies, and how far a drawing moves each corner and all of them. */
const REACH = 9;
const WOBBLE = 2;
const SHIFT = 2;
const PIXEL_NOISE = 0.2;

function convolution(filters: number, seed: number, inputShape?: number[]): Layers.Layer {
  return tfl.layers.conv2d({
    inputShape,
    filters,
    kernelSize: 3,
    activation: 'relu',
    kernelInitializer: glorot(seed),
  });
}

export default function createModel(): LayersModel {
  const { dense, dropout, flatten, maxPooling2d } = tfl.layers;
  const layers = [
    convolution(32, 1, [SIDE, SIDE, 1]),
    convolution(32, 2),
    maxPooling2d({ poolSize: 2 }),
    convolution(64, 3),
    convolution(64, 4),
    maxPooling2d({ poolSize: 2 }),
    flatten(),
    dropout({ rate: 0.25 }),
    dense({ units: 512, activation: 'relu', kernelInitializer: glorot(5) }),
    dropout({ rate: 0.5 }),
    dense({ units: CLASSES, activation: 'softmax', kernelInitializer: glorot(6) }),
  ];
  return compiled(layers, 'categoricalCrossentropy');
}

/** `corners` has each corner's row and then its column. */
function drawLine(image: Float32Array, corners: Float32Array): void {
  for (let from = 0; from + 2 < corners.length; from += 2) {
    for (let part = 0; part <= 1; part += 1 / SIDE) {
      const [row, column] = [from, from + 1].map((at) =>
        Math.floor(corners[at] + part * (corners[at + 2] - corners[at])),
      );
      image[row * SIDE + column] = 1;
    }
  }
}

export function examples(count: number, seed: number): Examples {
  const world = new Random(1);
  const random = new Random(seed);
  const shapes = range(CLASSES).map(() => draw(world, 2 * CORNERS, REACH));
  const xs = draw(random, count * SIDE * SIDE, PIXEL_NOISE);
  const ys = new Float32Array(count * CLASSES);
  for (let row = 0; row < count; row++) {
    const label = random.below(CLASSES);
    const shift = draw(random, 2, SHIFT);
    const corners = draw(random, 2 * CORNERS, WOBBLE).map(
      (wobble, i) => SIDE / 2 + shapes[label][i] + shift[i % 2] + wobble,
    );
    drawLine(xs.subarray(row * SIDE * SIDE), corners);
    ys[row * CLASSES + label] = 1;
  }
  return { xs: tf.tensor4d(xs, [count, SIDE, SIDE, 1]), ys: tf.tensor2d(ys, [count, CLASSES]) };
}

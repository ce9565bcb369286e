// A convolutional network tells four shapes apart, wherever they lie in a noisy image.
import * as tf from '@tensorflow/tfjs';
import { fit } from 'graphgroup';

const SIZE = 12;
const SHAPES = [
  (x, y) => x === 2 || y === 2,
  (x, y) => x === y || x + y === 4,
  (x, y) => x % 4 === 0 || y % 4 === 0,
  (x, y) => x === 0 || y === 4,
];
const below = (end) => Math.floor(Math.random() * end);

function makeImages(count) {
  const images = tf.buffer([count, SIZE, SIZE, 1]);
  const labels = Array.from({ length: count }, () => below(SHAPES.length));
  for (const [i, label] of labels.entries()) {
    const [left, top] = [below(SIZE - 4), below(SIZE - 4)];
    for (let y = 0; y < 5; y++)
      for (let x = 0; x < 5; x++) images.set(Number(SHAPES[label](x, y)), i, top + y, left + x, 0);
  }
  const noise = tf.randomNormal(images.shape, 0, 0.1);
  return { xs: images.toTensor().add(noise), ys: tf.oneHot(labels, SHAPES.length) };
}

const model = tf.sequential({
  layers: [
    tf.layers.conv2d({
      inputShape: [SIZE, SIZE, 1],
      filters: 8,
      kernelSize: 3,
      activation: 'relu',
    }),
    tf.layers.maxPooling2d({ poolSize: 2 }),
    tf.layers.conv2d({ filters: 16, kernelSize: 3, activation: 'relu' }),
    tf.layers.globalMaxPooling2d({}),
    tf.layers.dropout({ rate: 0.1 }),
    tf.layers.dense({ units: SHAPES.length, activation: 'softmax' }),
  ],
});
model.compile({
  optimizer: tf.train.rmsprop(0.01),
  loss: 'categoricalCrossentropy',
  metrics: ['accuracy'],
});

const [training, test] = [makeImages(1200), makeImages(200)];
let batches = 0;
await fit(model, training.xs, training.ys, {
  epochs: 8,
  batchSize: 32,
  validationSplit: 0.15,
  callbacks: {
    onBatchEnd: () => void batches++,
    onEpochEnd: (epoch, logs) =>
      console.log(`Epoch ${epoch + 1}, ${batches} batches: validation loss ${logs.val_loss}`),
  },
});
const [, accuracy] = model.evaluate(test.xs, test.ys);
console.log(`Accuracy: ${accuracy.dataSync()[0]}`);

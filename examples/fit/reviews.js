// An LSTM learns from an endless dataset whether a review ends in praise.
import * as tf from '@tensorflow/tfjs';
import { fitDataset } from 'graphgroup';

const [LENGTH, WORDS] = [8, ['good', 'great', 'bad', 'dull', 'the', 'film', 'plot', 'was']];
const below = (end) => Math.floor(Math.random() * end);

/** The last of a review's opinions counts. */
function* reviews() {
  for (;;) {
    const words = Array.from({ length: LENGTH }, () => below(WORDS.length));
    const opinion = words.findLast((word) => word < 4);
    if (opinion !== undefined) yield { xs: words, ys: [Number(opinion < 2)] };
  }
}

const model = tf.sequential();
model.add(tf.layers.embedding({ inputDim: WORDS.length, outputDim: 8, inputLength: LENGTH }));
model.add(tf.layers.lstm({ units: 12 }));
model.add(tf.layers.dense({ units: 1, activation: 'sigmoid' }));
model.compile({ optimizer: tf.train.adam(0.03), loss: 'binaryCrossentropy', metrics: ['acc'] });

const dataset = tf.data.generator(reviews).batch(32);
const { history } = await fitDataset(model, dataset, {
  epochs: 3,
  batchesPerEpoch: 20,
  validationData: dataset,
  validationBatches: 6,
  callbacks: { onEpochEnd: () => void (model.optimizer.learningRate *= 0.7) },
});
console.log(`Accuracy: ${history.val_acc.at(-1)}`);

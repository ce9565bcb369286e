// Tells whether a point lies in a circle.
import * as tf from '@tensorflow/tfjs';
import { fit } from 'graphgroup';

const xs = tf.randomUniform([2000, 2], -1, 1);
const ys = xs.norm(2, 1, true).less(0.8).toFloat();

const model = tf.sequential();
model.add(tf.layers.dense({ inputShape: [2], units: 32, activation: 'relu' }));
model.add(tf.layers.dense({ units: 1, activation: 'sigmoid' }));
model.compile({ optimizer: tf.train.adam(0.02), loss: 'binaryCrossentropy', metrics: ['acc'] });

const callbacks = tf.callbacks.earlyStopping({ patience: 3 });
const { history } = await fit(model, xs, ys, { epochs: 10, validationSplit: 0.2, callbacks });
console.log(`Accuracy: ${history.val_acc.at(-1)}`);

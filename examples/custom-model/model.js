// Each worker thread imports this module, and makes its own replica of the model.
import '@tensorflow/tfjs-backend-cpu'; // oxlint-disable-line import/no-unassigned-import
import { train } from '@tensorflow/tfjs-core';
import { layers, sequential } from '@tensorflow/tfjs-layers';

export default function createModel() {
  const model = sequential({
    layers: [
      layers.dense({ inputShape: [2], units: 32, activation: 'relu' }),
      layers.dense({ units: 1, activation: 'sigmoid' }),
    ],
  });
  model.compile({ loss: 'binaryCrossentropy', optimizer: train.adam(0.02) });
  return model;
}

// Gives tfjs's own layers faster forms that compute the same.
import type { LayersModel, RNN } from '@tensorflow/tfjs-layers';
import { runCell } from '../../backends/ops/run-cell.js';
import { tfLayers } from '../../backends/tf.js';
import { fuseEmbedding } from './fused-embedding.js';
import { fuseRecurrent } from './fused-recurrent.js';
import { layersIn } from './layers-model.js';
import { isLike } from './stock-parts.js';

/**
 * Replaces the `call` of the layers that the current backend has kernels for. It changes the model for
 * good, so it is for a worker's own copy, never for an object that the user holds.
 */
export function fuseLayers(model: LayersModel): void {
  if (!runCell.hasKernel()) return;
  const { layers } = tfLayers();
  const embedding = layers.embedding({ inputDim: 1, outputDim: 1 });
  const recurrent = [
    layers.lstm({ units: 1 }),
    layers.gru({ units: 1 }),
    layers.simpleRNN({ units: 1 }),
    layers.rnn({ cell: layers.simpleRNNCell({ units: 1 }) }),
  ];
  for (const layer of layersIn(model)) {
    if (isLike(layer, embedding)) fuseEmbedding(layer);
    else if (recurrent.some((sample) => isLike(layer, sample))) fuseRecurrent(layer as RNN);
  }
}

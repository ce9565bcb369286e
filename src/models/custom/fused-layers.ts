// Gives tfjs's own layers faster forms that compute the same.
import type { LayersModel, RNN } from '@tensorflow/tfjs-layers';
import { runCell } from '../../backends/ops/run-cell.js';
import { fuseEmbedding } from './fused-embedding.js';
import { fuseBatchNormalization, fuseConvolution, fuseDense, fuseDropout } from './fused-feed-forward.js';
import { fuseRecurrent } from './fused-recurrent.js';
import { layersIn } from './layers-model.js';
import { isLike, tfjsLayers } from './stock-layers.js';

/**
 * Replaces the `call` of the layers that the current backend has kernels for. It changes the model for
 * good, so it is for a worker's own copy, never for an object that the user holds.
 */
export function fuseLayers(model: LayersModel): void {
  if (!runCell.hasKernel()) return;
  const { layers } = tfjsLayers();
  const embedding = layers.embedding({ inputDim: 1, outputDim: 1 });
  const recurrent = [
    layers.lstm({ units: 1 }),
    layers.gru({ units: 1 }),
    layers.simpleRNN({ units: 1 }),
    layers.rnn({ cell: layers.simpleRNNCell({ units: 1 }) }),
  ];
  const feedForward = [
    [layers.dense({ units: 1 }), fuseDense],
    [layers.conv1d({ filters: 1, kernelSize: 1 }), fuseConvolution],
    [layers.conv2d({ filters: 1, kernelSize: 1 }), fuseConvolution],
    [layers.dropout({ rate: 0 }), fuseDropout],
    [layers.spatialDropout1d({ rate: 0 }), fuseDropout],
    [layers.batchNormalization(), fuseBatchNormalization],
  ] as const;
  for (const layer of layersIn(model)) {
    for (const [sample, fuse] of feedForward) if (isLike(layer, sample)) fuse(layer);
    if (isLike(layer, embedding)) fuseEmbedding(layer);
    else if (recurrent.some((sample) => isLike(layer, sample))) fuseRecurrent(layer as RNN);
  }
}

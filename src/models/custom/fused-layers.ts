// Gives tfjs's own layers faster forms that compute the same.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { layers as Layers, LayersModel, RNN } from '@tensorflow/tfjs-layers';
import { pickRows } from '../../backends/ops/pick-rows.js';
import { runCell } from '../../backends/ops/run-cell.js';
import { tf, tfLayers } from '../../backends/tf.js';
import { fuseEmbedding } from './fused-embedding.js';
import {
  fuseBatchNormalization,
  fuseConvolution,
  fuseDense,
  fuseDropout,
} from './fused-feed-forward.js';
import { fuseLosses } from './fused-losses.js';
import { fuseRecurrent } from './fused-recurrent.js';
import { layersIn } from './layers-model.js';
import { isLike } from './stock-parts.js';

/** A dense layer takes each row alone, so it can take all steps at once. */
function fuseTimeDistributed(layer: Layers.Layer): void {
  const inner: Layers.Layer = Reflect.get(layer, 'layer');
  if (!isLike(inner, tfLayers().layers.dense({ units: 1 }))) return;
  layer.call = (inputs, kwargs): Tensor =>
    tf.tidy(() => {
      const [x] = [inputs].flat();
      const y = inner.call(tf.reshape(x, [-1, ...x.shape.slice(2)]), kwargs) as Tensor;
      return tf.reshape(y, [...x.shape.slice(0, 2), ...y.shape.slice(1)]);
    });
}

/** tfjs tiles the vector, and the gradient of that takes a slice and a sum for each repetition. */
function fuseRepeatVector(layer: Layers.Layer): void {
  const times: number = Reflect.get(layer, 'n');
  layer.call = (inputs): Tensor =>
    tf.tidy(() => {
      const [x] = [inputs].flat();
      const [batch, width] = x.shape;
      const rows = new Int32Array(batch * times).map((_, i) => Math.floor(i / times));
      return tf.reshape(pickRows({ x: tf.cast(x, 'float32') }, { rows }), [batch, times, width]);
    });
}

/**
 * Replaces the `call` of the layers that the current backend has kernels for. It changes the model for
 * good, so it is for a worker's own copy, never for an object that the user holds.
 */
export function fuseLayers(model: LayersModel): void {
  if (!runCell.hasKernel()) return;
  fuseLosses(model);
  const { layers } = tfLayers();
  const embedding = layers.embedding({ inputDim: 1, outputDim: 1 });
  const repeatVector = layers.repeatVector({ n: 1 });
  const timeDistributed = layers.timeDistributed({ layer: layers.dense({ units: 1 }) });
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
    else if (isLike(layer, repeatVector)) fuseRepeatVector(layer);
    else if (isLike(layer, timeDistributed)) fuseTimeDistributed(layer);
    else if (recurrent.some((sample) => isLike(layer, sample))) fuseRecurrent(layer as RNN);
  }
}

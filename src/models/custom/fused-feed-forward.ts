// Dense, convolutional, dropout and batch normalisation layers on fused ops.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { layers as Layers, LayerVariable } from '@tensorflow/tfjs-layers';
import { convolutionOf, type Geometry } from '../../backends/native/layers/windows.js';
import { normalizeBatch } from '../../backends/ops/batch-norm.js';
import { convolve } from '../../backends/ops/convolve.js';
import { softmax } from '../../backends/ops/cross-entropy.js';
import { dropOut } from '../../backends/ops/dropout.js';
import { tf } from '../../backends/tf.js';

// What tfjs's layers keep to themselves.

interface Dense {
  kernel: LayerVariable;
  bias: LayerVariable | null;
  activation: { getClassName(): string; apply(x: Tensor): Tensor };
}

interface Convolution extends Dense {
  rank: 1 | 2;
  strides: number[];
  dilationRate: number[];
  padding: 'same' | 'valid' | 'causal';
  dataFormat: string;
}

interface Dropout {
  rate: number;
  seed?: number | null;
  getNoiseShape(x: Tensor): number[] | null | undefined;
}

interface BatchNormalization {
  axis: number;
  momentum: number;
  epsilon: number;
  gamma?: LayerVariable;
  beta?: LayerVariable;
  movingMean: LayerVariable;
  movingVariance: LayerVariable;
}

/** Gives nothing for a case that it leaves to tfjs. */
type FusedCall<Own> = (layer: Own, x: Tensor, training: boolean) => Tensor | undefined;

function fusing<Own>(fusedCall: FusedCall<Own>): (layer: Layers.Layer) => void {
  return (layer) => {
    const stockCall = layer.call.bind(layer);
    layer.call = (inputs, kwargs): Tensor | Tensor[] => {
      const [x, other] = [inputs].flat();
      const suits = !other && x.dtype === 'float32' && x.size > 0;
      const y = suits && tf.tidy(() => fusedCall(layer as Own, x, Boolean(kwargs.training)));
      return y || stockCall(inputs, kwargs);
    };
  };
}

function activatedProduct(layer: Dense, x: Tensor, geometry: Geometry): Tensor {
  const activation = layer.activation.getClassName();
  const rectifies = activation === 'relu';
  const inputs = { x, filter: layer.kernel.read(), bias: layer.bias?.read() };
  const y = convolve(inputs, { ...geometry, rectifies });
  if (activation === 'softmax') return softmax({ x: y }, {});
  return rectifies ? y : layer.activation.apply(y);
}

/** A dense layer is a convolution over images of one pixel. */
export const fuseDense = fusing<Dense>((layer, x) => {
  const [inputs, units] = layer.kernel.shape as number[];
  const plain = { strides: 1, pad: 'valid', dataFormat: 'NHWC' } as const;
  const { window } = convolutionOf([1, 1, 1, inputs], [1, 1, inputs, units], plain)!;
  return activatedProduct(layer, x, { window, outShape: x.shape.with(x.rank - 1, units) });
});

/** A sequence is an image of one row. */
export const fuseConvolution = fusing<Convolution>((layer, x) => {
  if (layer.dataFormat !== 'channelsLast' || layer.padding === 'causal') return undefined;
  const row = layer.rank === 1 ? [1] : [];
  const pair = (sizes: number[]): [number, number] =>
    layer.rank === 1 ? [1, sizes[0]] : [sizes[0], sizes[1]];
  const filter = [...row, ...(layer.kernel.shape as number[])];
  const geometry = convolutionOf(x.shape.toSpliced(1, 0, ...row), filter, {
    strides: pair(layer.strides),
    dilations: pair(layer.dilationRate),
    pad: layer.padding,
    dataFormat: 'NHWC',
  });
  if (!geometry) return undefined;
  const outShape = geometry.outShape.toSpliced(1, row.length);
  return activatedProduct(layer, x, { window: geometry.window, outShape });
});

/** A layer that has a seed keeps the mask that tfjs draws from it. */
export const fuseDropout = fusing<Dropout>((layer, x, training) => {
  const { rate } = layer;
  if (!training || !(rate > 0 && rate < 1) || typeof layer.seed === 'number') return undefined;
  const dropout = { rate, seed: Math.floor(Math.random() * 2 ** 32) };
  const noiseShape = layer.getNoiseShape(x);
  if (!noiseShape) return dropOut({ x }, dropout);
  return tf.mul(x, dropOut({ x: tf.ones(noiseShape) }, dropout));
});

export const fuseBatchNormalization = fusing<BatchNormalization>((layer, x, training) => {
  if (!training || (layer.axis !== -1 && layer.axis !== x.rank - 1)) return undefined;
  const channels = x.shape.at(-1)!;
  const moments = new Float32Array(2 * channels);
  const inputs = { x, scale: layer.gamma?.read(), offset: layer.beta?.read() };
  const y = normalizeBatch(inputs, { epsilon: layer.epsilon, moments });
  for (const [i, average] of [layer.movingMean, layer.movingVariance].entries()) {
    const latest = tf.tensor1d(moments.slice(i * channels, (i + 1) * channels));
    const change = tf.mul(tf.sub(average.read(), latest), 1 - layer.momentum);
    average.write(tf.sub(average.read(), change));
  }
  return y;
});

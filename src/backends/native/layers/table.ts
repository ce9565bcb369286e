// The stock kernels that tfjs's layers and losses need, beyond those of stock-kernels.ts. A GPU has none of them.
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import type { StockKernel } from '../stock-kernels.js';
import { argMax, reduction, segmentSum, softmax, tile, transpose } from './axes.js';
import { pad, slice } from './blocks.js';
import { depthwise, depthwiseBackpropFilter, depthwiseBackpropInput } from './depthwise.js';
import {
  batchNorm,
  binary,
  cast,
  comparison,
  eluGradient,
  logicalAnd,
  select,
  unary,
} from './elementwise.js';
import { concat, reverse, split } from './joins.js';
import { batchMatMul, withBiasAndActivation } from './products.js';
import {
  conv2d,
  conv2dBackpropFilter,
  conv2dBackpropInput,
  pooling,
  poolingGradient,
} from './windows.js';

type LayerKernel = StockKernel<never, HostBackend, tf.TensorInfo | tf.TensorInfo[]>;

export const layerKernels = new Map<string, LayerKernel>([
  [tf.Relu, unary('relu')],
  [tf.Step, unary('step', ({ alpha }: tf.StepAttrs) => [alpha])],
  [tf.ClipByValue, unary('clip', (to: tf.ClipByValueAttrs) => [to.clipValueMin, to.clipValueMax])],
  [tf.Neg, unary('negate')],
  [tf.Abs, unary('abs')],
  [tf.Floor, unary('floor')],
  [tf.Square, unary('square')],
  [tf.Sqrt, unary('sqrt')],
  [tf.Rsqrt, unary('rsqrt')],
  [tf.Exp, unary('exp')],
  [tf.Log, unary('log')],
  [tf.Log1p, unary('log1p')],
  [tf.Sigmoid, unary('sigmoid')],
  [tf.Tanh, unary('tanh')],
  [tf.Relu6, unary('clip', () => [0, 6])],
  [tf.LeakyRelu, unary('leakyRelu', ({ alpha }: tf.LeakyReluAttrs) => [alpha])],
  [tf.Elu, unary('elu', () => [1, 1])],
  [tf.EluGrad, eluGradient],
  [tf.Selu, unary('elu', () => [tf.backend_util.SELU_SCALEALPHA, tf.backend_util.SELU_SCALE])],
  [tf.Softplus, unary('softplus')],

  [tf.Add, binary('add')],
  [tf.Sub, binary('subtract')],
  [tf.Multiply, binary('multiply')],
  [tf.RealDiv, binary('divide')],
  [tf.Maximum, binary('maximum')],
  [tf.Minimum, binary('minimum')],
  [tf.Equal, comparison('equal')],
  [tf.NotEqual, comparison('notEqual')],
  [tf.Greater, comparison('greater')],
  [tf.GreaterEqual, comparison('greaterEqual')],
  [tf.Less, comparison('greater', { swapped: true })],
  [tf.LessEqual, comparison('greaterEqual', { swapped: true })],
  [tf.LogicalAnd, logicalAnd],
  [tf.Select, select],
  [tf.Cast, cast],
  [tf.FusedBatchNorm, batchNorm],

  [tf.Sum, reduction('sum')],
  [tf.Mean, reduction('mean')],
  [tf.Max, reduction('max')],
  [tf.Min, reduction('min')],
  [tf.ArgMax, argMax],
  [tf.Softmax, softmax],
  [tf.Transpose, transpose],
  [tf.Tile, tile],
  [tf.Slice, slice],
  [tf.PadV2, pad],
  [tf.Concat, concat],
  [tf.SplitV, split],
  [tf.Reverse, reverse],
  [tf.UnsortedSegmentSum, segmentSum],

  [tf.BatchMatMul, batchMatMul],
  [tf['_FusedMatMul'], withBiasAndActivation(batchMatMul)],
  [tf.Conv2D, conv2d],
  [tf.FusedConv2D, withBiasAndActivation(conv2d)],
  [tf.Conv2DBackpropInput, conv2dBackpropInput],
  [tf.Conv2DBackpropFilter, conv2dBackpropFilter],
  [tf.DepthwiseConv2dNative, depthwise],
  [tf.DepthwiseConv2dNativeBackpropInput, depthwiseBackpropInput],
  [tf.DepthwiseConv2dNativeBackpropFilter, depthwiseBackpropFilter],
  [tf.MaxPool, pooling('max')],
  [tf.MaxPoolGrad, poolingGradient('max')],
  [tf.AvgPool, pooling('mean')],
  [tf.AvgPoolGrad, poolingGradient('mean')],
]);

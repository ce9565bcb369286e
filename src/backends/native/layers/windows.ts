// Stock kernels that slide a window over images whose channels come last: convolution and pooling.
import type { backend_util, TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import { allFloat, type HostKernel } from '../stock-kernels.js';

const { computeConv2DInfo, computePool2DInfo } = tf.backend_util;

type Shape4D = [number, number, number, number];
type ConvolutionAttrs = Omit<tf.Conv2DAttrs, 'dilations'> & Partial<tf.Conv2DAttrs>;

export interface Geometry {
  outShape: number[];
  /** The fields of `Window` in native/layer-kernels.h. */
  window: Int32Array;
}

/** Nothing where the window does not fit even once. */
export function geometryOf(info: backend_util.Conv2DInfo): Geometry | undefined {
  if (info.outShape.some((size) => size <= 0) || sizeOf(info.inShape) === 0) return undefined;
  // prettier-ignore
  const window = Int32Array.of(
    info.inHeight, info.inWidth, info.inChannels, info.outHeight, info.outWidth,
    info.filterHeight, info.filterWidth, info.strideHeight, info.strideWidth,
    info.dilationHeight, info.dilationWidth, info.padInfo.top, info.padInfo.left,
  );
  return { outShape: info.outShape, window };
}

export function convolutionOf(
  input: number[],
  filter: number[],
  attrs: ConvolutionAttrs,
): Geometry | undefined {
  const { strides, dilations = 1, pad, dimRoundingMode } = attrs;
  if (attrs.dataFormat === 'NCHW') return undefined;
  const shapes = [input, filter] as [Shape4D, Shape4D];
  return geometryOf(computeConv2DInfo(...shapes, strides, dilations, pad, dimRoundingMode));
}

function poolingOf(input: number[], attrs: tf.MaxPoolAttrs): Geometry | undefined {
  const { filterSize, strides, pad, dimRoundingMode } = attrs;
  return geometryOf(
    computePool2DInfo(input as Shape4D, filterSize, strides, 1, pad, dimRoundingMode),
  );
}

/**
 * A transposed convolution may ask for a shape that does not match its input, and tfjs does not tell
 * a pooling's gradient how the forward pass rounded its size.
 */
export function fits(geometry: Geometry | undefined | false, dy: TensorInfo): geometry is Geometry {
  return !!geometry && tf.util.arraysEqual(geometry.outShape, dy.shape);
}

export const conv2d: HostKernel<tf.Conv2DAttrs> = (backend, { x, filter }, attrs) => {
  const geometry = allFloat(x, filter) && convolutionOf(x.shape, filter.shape, attrs);
  if (!geometry) return undefined;
  const y = backend.allocate(geometry.outShape);
  const [images, weights, result] = [x, filter, y].map((each) => backend.floats(each));
  backend.addon.convolve(images, weights, undefined, result, geometry.window, false);
  return y;
};

export const conv2dBackpropInput: HostKernel<tf.Conv2DBackpropInputAttrs> = (
  backend,
  { dy, filter },
  attrs,
) => {
  const geometry = allFloat(dy, filter) && convolutionOf(attrs.inputShape, filter.shape, attrs);
  if (!fits(geometry, dy)) return undefined;
  const dx = backend.allocate(attrs.inputShape);
  // prettier-ignore
  backend.addon.convolveBackward(backend.floats(dy), undefined, backend.floats(filter), undefined,
    backend.floats(dx), undefined, undefined, geometry.window);
  return dx;
};

export const conv2dBackpropFilter: HostKernel<tf.Conv2DBackpropFilterAttrs> = (
  backend,
  { x, dy },
  attrs,
) => {
  const geometry = allFloat(x, dy) && convolutionOf(x.shape, attrs.filterShape, attrs);
  if (!fits(geometry, dy)) return undefined;
  const dFilter = backend.allocate(attrs.filterShape);
  // prettier-ignore
  backend.addon.convolveBackward(backend.floats(dy), backend.floats(x), undefined, undefined,
    undefined, backend.floats(dFilter).fill(0), undefined, geometry.window);
  return dFilter;
};

export function pooling(kind: 'max' | 'mean'): HostKernel {
  return (backend, { x }, attrs: tf.MaxPoolAttrs) => {
    const geometry = allFloat(x) && poolingOf(x.shape, attrs);
    if (!geometry) return undefined;
    const y = backend.allocate(geometry.outShape);
    backend.addon.pool(backend.floats(x), backend.floats(y), geometry.window, kind === 'max');
    return y;
  };
}

export function poolingGradient(kind: 'max' | 'mean'): HostKernel {
  return (backend, { dy, input }, attrs: tf.MaxPoolGradAttrs) => {
    const geometry = allFloat(dy, input) && poolingOf(input.shape, attrs);
    if (!fits(geometry, dy)) return undefined;
    const dx = backend.allocate(input.shape);
    backend.addon.poolBackward(
      backend.floats(dy),
      backend.floats(input),
      backend.floats(dx),
      geometry.window,
      kind === 'max',
    );
    return dx;
  };
}

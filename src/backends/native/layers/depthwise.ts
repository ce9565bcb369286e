// Stock kernels for depthwise convolution. The addon gives each channel one filter, so where a channel
// has several, the input is repeated for each.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import { allFloat, type HostKernel } from '../stock-kernels.js';
import { reduction, tile } from './axes.js';
import { consume } from './elementwise.js';
import { fits, type Geometry, geometryOf } from './windows.js';

type Shape4D = [number, number, number, number];
type Attrs = Omit<tf.DepthwiseConv2dNativeAttrs, 'dataFormat'>;

/** That of the repeated input. */
function depthwiseOf(input: number[], filter: number[], attrs: Attrs): Geometry | undefined {
  const { strides, dilations, pad, dimRoundingMode } = attrs;
  const shapes = [input, filter] as [Shape4D, Shape4D];
  // prettier-ignore
  const info = tf.backend_util.computeConv2DInfo(...shapes, strides, dilations ?? 1, pad, dimRoundingMode, true);
  return geometryOf({ ...info, inChannels: info.outChannels });
}

function repeated(backend: HostBackend, x: TensorInfo, times: number): TensorInfo {
  const column = { ...x, shape: [sizeOf(x.shape), 1] };
  return tile(backend, { x: column }, { reps: [1, times] })!;
}

export const depthwise: HostKernel<Attrs> = (backend, { x, filter }, attrs) => {
  const geometry = allFloat(x, filter) && depthwiseOf(x.shape, filter.shape, attrs);
  if (!geometry) return undefined;
  return consume(backend, repeated(backend, x, filter.shape[3]), (input) => {
    const y = backend.allocate(geometry.outShape);
    const [images, weights, result] = [input, filter, y].map((each) => backend.floats(each));
    backend.addon.convolveDepthwise(images, weights, result, geometry.window);
    return y;
  });
};

export const depthwiseBackpropInput: HostKernel<tf.DepthwiseConv2dNativeBackpropInputAttrs> = (
  backend,
  { dy, filter },
  attrs,
) => {
  const shape = attrs.inputShape;
  const geometry = allFloat(dy, filter) && depthwiseOf(shape, filter.shape, attrs);
  if (!fits(geometry, dy)) return undefined;
  const copies = backend.allocate([...shape, filter.shape[3]]);
  const [images, weights, gradient] = [copies, filter, dy].map((each) => backend.floats(each));
  backend.addon.convolveDepthwiseBackwardInput(images, weights, gradient, geometry.window);
  if (filter.shape[3] === 1) return { ...copies, shape };
  return consume(backend, copies, (x) => reduction('sum')(backend, { x }, { axis: -1 } as never)!);
};

export const depthwiseBackpropFilter: HostKernel<tf.DepthwiseConv2dNativeBackpropFilterAttrs> = (
  backend,
  { x, dy },
  attrs,
) => {
  const geometry = allFloat(x, dy) && depthwiseOf(x.shape, attrs.filterShape, attrs);
  if (!fits(geometry, dy)) return undefined;
  return consume(backend, repeated(backend, x, attrs.filterShape[3]), (input) => {
    const dFilter = backend.allocate(attrs.filterShape);
    const [images, weights, gradient] = [input, dFilter, dy].map((each) => backend.floats(each));
    backend.addon.convolveDepthwiseBackwardFilter(images, weights, gradient, geometry.window);
    return dFilter;
  });
};

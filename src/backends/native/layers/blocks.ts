// Stock kernels that cut a block out of a tensor, or put a tensor into a larger one.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf, sum } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import { allFloat, type HostKernel } from '../stock-kernels.js';
import { mergeAxes, stepsOf } from './strides.js';

/** Where a block begins in a tensor. */
type Corner = [tensor: TensorInfo, begin?: number[]];

function copyBlock(backend: HostBackend, shape: number[], from: Corner, to: Corner): void {
  const [x, y] = [from, to].map(([tensor, begin = []]) => {
    const steps = stepsOf(tensor.shape);
    const start = sum(begin.map((position, axis) => position * steps[axis]));
    return { values: backend.floats(tensor).subarray(start), steps };
  });
  const [sizes, xSteps, ySteps] = mergeAxes(shape, x.steps, y.steps);
  backend.addon.copyBlock(x.values, y.values, sizes, xSteps, ySteps);
}

export const slice: HostKernel<tf.SliceAttrs> = (backend, { x }, attrs) => {
  const [begin, shape] = tf.slice_util.parseSliceParams(x, attrs.begin, attrs.size);
  tf.slice_util.assertParamsValid(x, begin, shape);
  if (!allFloat(x) || sizeOf(shape) === 0) return undefined;
  const y = backend.allocate(shape);
  copyBlock(backend, shape, [x, begin], [y]);
  return y;
};

export const pad: HostKernel<tf.PadV2Attrs> = (backend, { x }, { paddings, constantValue }) => {
  if (!allFloat(x) || paddings.length !== x.shape.length || paddings.flat().some((n) => n < 0))
    return undefined;
  const y = backend.allocate(x.shape.map((size, axis) => size + sum(paddings[axis])));
  backend.floats(y).fill(constantValue);
  copyBlock(backend, x.shape, [x], [y, paddings.map(([before]) => before)]);
  return y;
};

// Stock kernels that join, split and reverse tensors, as a bidirectional layer does.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import { allFloat, type HostKernel, type StockKernel } from '../stock-kernels.js';

function widthFrom({ shape }: TensorInfo, axis: number): number {
  return sizeOf(shape.slice(axis));
}

export const concat: HostKernel<tf.ConcatAttrs> = (backend, inputs, attrs) => {
  const parts = Object.values(inputs);
  if (!allFloat(...parts)) return undefined;
  const shapes = parts.map(({ shape }) => shape);
  const [axis] = tf.util.parseAxisParam(attrs.axis, shapes[0]);
  tf.backend_util.assertParamsConsistent(shapes, axis);
  const y = backend.allocate(tf.backend_util.computeOutShape(shapes, axis));
  const whole = widthFrom(y, axis);
  let offset = 0;
  for (const part of parts) {
    const width = widthFrom(part, axis);
    backend.addon.copyRows(
      backend.floats(part),
      undefined,
      backend.floats(y),
      width,
      whole,
      offset,
    );
    offset += width;
  }
  return y;
};

export const split: StockKernel<tf.SplitVAttrs, HostBackend, TensorInfo[]> = (
  backend,
  { x },
  attrs,
) => {
  const [axis] = tf.util.parseAxisParam(attrs.axis, x.shape);
  const lengths = tf.backend_util.prepareSplitSize(x, attrs.numOrSizeSplits, axis);
  if (!allFloat(x) || lengths.includes(0)) return undefined;
  const steps = Int32Array.of(widthFrom(x, axis), 1);
  let offset = 0;
  return lengths.map((length) => {
    const y = backend.allocate(x.shape.with(axis, length));
    const sizes = Int32Array.of(sizeOf(x.shape.slice(0, axis)), widthFrom(y, axis));
    backend.addon.copyStrided(backend.floats(x).subarray(offset), backend.floats(y), sizes, steps);
    offset += sizes[1];
    return y;
  });
};

export const reverse: HostKernel<tf.ReverseAttrs> = (backend, { x }, { dims }) => {
  const axes = tf.util.parseAxisParam(dims, x.shape);
  if (!allFloat(x) || axes.length !== 1) return undefined;
  const length = x.shape[axes[0]];
  const width = widthFrom(x, axes[0] + 1);
  const rows = new Int32Array(sizeOf(x.shape) / width).map(
    (_, row) => row + length - 1 - 2 * (row % length),
  );
  const y = backend.allocate(x.shape);
  backend.addon.copyRows(backend.floats(x), rows, backend.floats(y), width, width, 0);
  return y;
};

// Stock kernels that reduce, reorder or repeat the axes of a tensor.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import { allFloat, type StockKernel, type Tensors } from '../stock-kernels.js';
import { consume } from './elementwise.js';
import { type Reduction, REDUCTIONS } from './kernels.js';
import { mergeAxes, stepsOf } from './strides.js';

/** Reduces each run of neighbouring axes in one pass, the last run first. The result keeps its rank. */
function reduceAxes(
  backend: HostBackend,
  op: Reduction,
  x: TensorInfo,
  axes: number[],
): TensorInfo {
  const end = Math.max(-1, ...axes) + 1;
  let begin = end;
  while (axes.includes(begin - 1)) begin--;
  const y = backend.allocate(x.shape.slice().fill(1, begin, end));
  const count = sizeOf(x.shape.slice(begin, end));
  const inner = sizeOf(x.shape.slice(end));
  backend.addon.reduceAxis(
    REDUCTIONS.indexOf(op),
    backend.floats(x),
    backend.floats(y),
    count,
    inner,
  );
  const rest = axes.filter((axis) => axis < begin);
  return rest.length === 0 ? y : consume(backend, y, () => reduceAxes(backend, op, y, rest));
}

export function reduction(op: Reduction): StockKernel<HostBackend> {
  return (backend, { x }, attrs: tf.SumAttrs & Partial<tf.MaxAttrs>) => {
    if (!allFloat(x)) return undefined;
    const axes = tf.util.parseAxisParam(
      op === 'max' ? attrs.reductionIndices! : attrs.axis,
      x.shape,
    );
    const y = reduceAxes(backend, op, x, axes);
    return attrs.keepDims ? y : { ...y, shape: y.shape.filter((_, axis) => !axes.includes(axis)) };
  };
}

export function softmax(
  backend: HostBackend,
  { logits }: Tensors,
  { dim }: tf.SoftmaxAttrs,
): TensorInfo | undefined {
  if (!allFloat(logits) || (dim !== -1 && dim !== logits.shape.length - 1)) return undefined;
  const y = backend.allocate(logits.shape);
  backend.addon.softmaxRows(backend.floats(logits), backend.floats(y), logits.shape.at(-1) ?? 1);
  return y;
}

/** A tensor of `shape` with what the walk finds in x. */
function copyStrided(
  backend: HostBackend,
  x: TensorInfo,
  shape: number[],
  [sizes, steps]: Int32Array[],
): TensorInfo {
  // The gradient of a gather transposes a whole embedding table, and moves nothing.
  if (steps.length === 1 && steps[0] === 1) return backend.share({ ...x, shape });
  const y = backend.allocate(shape);
  backend.addon.copyStrided(backend.floats(x), backend.floats(y), sizes, steps);
  return y;
}

export function transpose(
  backend: HostBackend,
  { x }: Tensors,
  { perm }: tf.TransposeAttrs,
): TensorInfo | undefined {
  if (!allFloat(x)) return undefined;
  const [shape, steps] = [x.shape, stepsOf(x.shape)].map((values) =>
    perm.map((axis) => values[axis]),
  );
  return copyStrided(backend, x, shape, mergeAxes(shape, steps));
}

export function tile(
  backend: HostBackend,
  { x }: Tensors,
  { reps }: tf.TileAttrs,
): TensorInfo | undefined {
  if (!allFloat(x) || reps.includes(0) || reps.length > 6) return undefined;
  const shape = x.shape.map((size, axis) => reps[axis] * size);
  // Each axis becomes two, of which the outer one repeats the inner.
  const sizes = x.shape.flatMap((size, axis) => [reps[axis], size]);
  const steps = stepsOf(x.shape).flatMap((step) => [0, step]);
  return copyStrided(backend, x, shape, mergeAxes(sizes, steps));
}

/** The gradient of a gather. Rows whose id names no segment are left out. */
export function segmentSum(
  backend: HostBackend,
  { x, segmentIds }: Tensors,
  { numSegments }: tf.UnsortedSegmentSumAttrs,
): TensorInfo | undefined {
  if (!allFloat(x) || !tf.util.arraysEqual(segmentIds.shape, x.shape.slice(0, 1))) return undefined;
  const ids = backend.ints(segmentIds).map((id) => (id >= 0 && id < numSegments ? id : -1));
  const y = backend.allocate([numSegments, ...x.shape.slice(1)]);
  backend.addon.embedBackward(
    backend.floats(x),
    ids,
    backend.floats(y).fill(0),
    sizeOf(x.shape.slice(1)),
    1,
  );
  return y;
}

// Stock kernels that reduce, reorder or repeat the axes of a tensor.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import { allFloat, type HostKernel } from '../stock-kernels.js';
import { asFloats, consume } from './elementwise.js';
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

export function reduction(op: Reduction): HostKernel {
  return (backend, { x }, attrs: tf.SumAttrs & Partial<tf.MaxAttrs>) => {
    // The binary accuracy is a mean of booleans.
    const isShare = op === 'mean' && x.dtype === 'bool' && sizeOf(x.shape) > 0;
    if (!allFloat(x) && !isShare) return undefined;
    const asked = op === 'max' ? attrs.reductionIndices! : attrs.axis;
    const axes = tf.util.parseAxisParam(asked, x.shape);
    const y = consume(backend, asFloats(backend, x), (values) =>
      reduceAxes(backend, op, values, axes),
    );
    return attrs.keepDims ? y : { ...y, shape: y.shape.filter((_, axis) => !axes.includes(axis)) };
  };
}

export const softmax: HostKernel<tf.SoftmaxAttrs> = (backend, { logits }, { dim }) => {
  if (!allFloat(logits) || (dim !== -1 && dim !== logits.shape.length - 1)) return undefined;
  const y = backend.allocate(logits.shape);
  backend.addon.softmaxRows(backend.floats(logits), backend.floats(y), logits.shape.at(-1) ?? 1);
  return y;
};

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

export const transpose: HostKernel<tf.TransposeAttrs> = (backend, { x }, { perm }) => {
  if (!allFloat(x)) return undefined;
  const shape = perm.map((axis) => x.shape[axis]);
  const steps = perm.map((axis) => stepsOf(x.shape)[axis]);
  return copyStrided(backend, x, shape, mergeAxes(shape, steps));
};

export const tile: HostKernel<tf.TileAttrs> = (backend, { x }, { reps }) => {
  if (!allFloat(x) || reps.includes(0) || reps.length > 6) return undefined;
  const shape = x.shape.map((size, axis) => reps[axis] * size);
  // Each axis becomes two, of which the outer one repeats the inner.
  const sizes = x.shape.flatMap((size, axis) => [reps[axis], size]);
  const steps = stepsOf(x.shape).flatMap((step) => [0, step]);
  return copyStrided(backend, x, shape, mergeAxes(sizes, steps));
};

/** The gradient of a gather. Rows whose id names no segment are left out. */
export const segmentSum: HostKernel<tf.UnsortedSegmentSumAttrs> = (
  backend,
  { x, segmentIds },
  { numSegments },
) => {
  if (!allFloat(x) || !tf.util.arraysEqual(segmentIds.shape, x.shape.slice(0, 1))) return undefined;
  const ids = backend.ints(segmentIds).map((id) => (id >= 0 && id < numSegments ? id : -1));
  const y = backend.allocate([numSegments, ...x.shape.slice(1)]);
  const width = sizeOf(x.shape.slice(1));
  backend.addon.embedBackward(backend.floats(x), ids, backend.floats(y).fill(0), width, 1);
  return y;
};

export const argMax: HostKernel<tf.ArgMaxAttrs> = (backend, { x }, attrs) => {
  if (!allFloat(x) || x.shape.length === 0) return undefined;
  const [axis] = tf.util.parseAxisParam(attrs.axis, x.shape);
  const shape = x.shape.toSpliced(axis, 1);
  const places = new Int32Array(sizeOf(shape));
  backend.addon.argMax(backend.floats(x), places, x.shape[axis], sizeOf(shape.slice(axis)));
  return backend.makeTensorInfo(shape, 'int32', places);
};

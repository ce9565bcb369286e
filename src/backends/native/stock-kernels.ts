// Stock tfjs kernels on the addon.
import { sizeOf } from '../../common/numbers.js';
import { tf } from '../tf.js';
import type { NativeBackend } from './backend.js';
import type { HostBackend } from './host-backend.js';

/** Returns nothing for a case that it leaves to the CPU backend. */
export type StockKernel<Attrs = never, Backend = NativeBackend, Result = tf.TensorInfo> = (
  backend: Backend,
  inputs: Record<string, tf.TensorInfo>,
  attrs: Attrs,
) => Result | undefined;

/** One that a GPU does not have. */
export type HostKernel<Attrs = never> = StockKernel<Attrs, HostBackend>;

export function allFloat(...tensors: tf.TensorInfo[]): boolean {
  return tensors.every(({ dtype, shape }) => dtype === 'float32' && sizeOf(shape) > 0);
}

const add: StockKernel = (backend, { a, b }) => {
  if (!allFloat(a, b) || !tf.util.arraysEqual(a.shape, b.shape)) return undefined;
  // The tape adds up the gradients of a weight that is used twice. Those that a kernel put in the
  // weight's accumulator are summed already, and any other joins them there.
  const accumulator = [a, b].find((tensor) => backend.isAccumulator(tensor));
  const wider = backend.precisionOf(a) === 'float32' ? a : b;
  const y = accumulator ? backend.share(accumulator) : backend.allocateLike(wider);
  if (!accumulator || a.dataId !== b.dataId) {
    backend.addon.combine(backend.floats(a), 1, backend.floats(b), 1, backend.floats(y));
  }
  return y;
};

const multiply: StockKernel = (backend, { a, b }) => {
  if (!allFloat(a, b) || b.shape.length > 0) return undefined;
  const y = backend.allocateLike(a);
  backend.addon.combine(backend.floats(a), backend.scalar(b), undefined, 0, backend.floats(y));
  return y;
};

const gather: StockKernel<tf.GatherV2Attrs> = (backend, { x, indices }, { axis, batchDims }) => {
  if (!allFloat(x) || axis !== 0 || batchDims || sizeOf(indices.shape) === 0) return undefined;
  const width = sizeOf(x.shape.slice(1));
  const y = backend.allocateLike(x, [...indices.shape, ...x.shape.slice(1)]);
  const rows = backend.ints(indices);
  backend.addon.copyRows(backend.floats(x), rows, backend.floats(y), width, width, 0);
  return y;
};

const topK: StockKernel<tf.TopKAttrs, NativeBackend, tf.TensorInfo[]> = (backend, { x }, { k }) => {
  if (!allFloat(x) || k === 0) return undefined;
  const shape = [...x.shape.slice(0, -1), k];
  const values = backend.allocate(shape);
  const indices = new Int32Array(sizeOf(shape));
  backend.addon.topK(backend.floats(x), backend.floats(values), indices, x.shape.at(-1)!, k);
  return [values, backend.makeTensorInfo(shape, 'int32', indices)];
};

/** The addon refuses matrices that do not fit. */
const matMul: StockKernel<tf.BatchMatMulAttrs> = (
  backend,
  { a, b },
  { transposeA, transposeB },
) => {
  if (!allFloat(a, b) || a.shape.length !== 2 || b.shape.length !== 2) return undefined;
  const [m, k] = transposeA ? a.shape.toReversed() : a.shape;
  const n = b.shape[transposeB ? 0 : 1];
  const y = backend.allocate([m, n]);
  const left = backend.operand(a);
  const right = backend.operand(b);
  backend.addon.matMul(left, right, backend.floats(y), m, n, k, transposeA, transposeB);
  return y;
};

export const stockKernels = new Map<
  string,
  StockKernel<never, NativeBackend, tf.TensorInfo | tf.TensorInfo[]>
>([
  [tf.Add, add],
  [tf.Multiply, multiply],
  [tf.GatherV2, gather],
  [tf.TopK, topK],
  [tf.BatchMatMul, matMul],
]);

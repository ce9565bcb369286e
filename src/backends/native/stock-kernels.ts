// Stock tfjs kernels on the addon.
import { sizeOf } from '../../common/numbers.js';
import { tf } from '../tf.js';
import type { NativeBackend } from './backend.js';
import type { HostBackend } from './host-backend.js';
import type { Floats } from './kernels.js';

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
  const y = accumulator ? backend.share(accumulator) : backend.allocate(a.shape);
  if (!accumulator || a.dataId !== b.dataId) {
    backend.addon.combine(backend.floats(a), 1, backend.floats(b), 1, backend.floats(y));
  }
  return y;
};

const multiply: StockKernel = (backend, { a, b }) => {
  if (!allFloat(a, b) || b.shape.length > 0) return undefined;
  const y = backend.allocate(a.shape);
  backend.addon.combine(backend.floats(a), backend.scalar(b), undefined, 0, backend.floats(y));
  return y;
};

const gather: StockKernel<tf.GatherV2Attrs> = (backend, { x, indices }, { axis, batchDims }) => {
  if (!allFloat(x) || axis !== 0 || batchDims || sizeOf(indices.shape) === 0) return undefined;
  const width = sizeOf(x.shape.slice(1));
  const y = backend.allocate([...indices.shape, ...x.shape.slice(1)]);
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

/** Either operand may be one matrix for the whole batch. */
export const batchMatMul: StockKernel<tf.BatchMatMulAttrs> = (
  backend,
  { a, b },
  { transposeA, transposeB },
) => {
  if (!allFloat(a, b)) return undefined;
  const aBatch = a.shape.slice(0, -2);
  const bBatch = b.shape.slice(0, -2);
  const batch = tf.backend_util.assertAndGetBroadcastShape(aBatch, bBatch);
  const count = sizeOf(batch);
  const [m, k] = transposeA ? a.shape.slice(-2).toReversed() : a.shape.slice(-2);
  const [depth, n] = transposeB ? b.shape.slice(-2).toReversed() : b.shape.slice(-2);
  const isRegular = [aBatch, bBatch].every((shape) => [1, count].includes(sizeOf(shape)));
  if (!isRegular || k !== depth || !n) return undefined;

  const y = backend.allocate([...batch, m, n]);
  const matrix = (tensor: tf.TensorInfo, size: number, index: number): Floats => {
    const values = backend.floats(tensor);
    return values.length === size ? values : values.subarray(index * size, (index + 1) * size);
  };
  for (let i = 0; i < count; i++) {
    const left = matrix(a, m * k, i);
    const right = matrix(b, k * n, i);
    backend.addon.matMul(left, right, matrix(y, m * n, i), m, n, k, transposeA, transposeB);
  }
  return y;
};

const matMul: typeof batchMatMul = (backend, { a, b }, attrs) =>
  a.shape.length === 2 && b.shape.length === 2 ? batchMatMul(backend, { a, b }, attrs) : undefined;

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

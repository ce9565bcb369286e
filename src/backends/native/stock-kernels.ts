// Stock tfjs kernels on the addon. Each returns nothing for a case that it leaves to the CPU backend.
import { tf } from '../tf.js';
import { sizeOf } from '../../common/numbers.js';
import type { NativeBackend } from './backend.js';

export type Tensors = Record<string, tf.TensorInfo>;
export type StockKernel<Backend = NativeBackend> = (
  backend: Backend,
  inputs: Tensors,
  attrs: never,
) => tf.TensorInfo | tf.TensorInfo[] | undefined;

export function allFloat(...tensors: tf.TensorInfo[]): boolean {
  return tensors.every(({ dtype, shape }) => dtype === 'float32' && sizeOf(shape) > 0);
}

function add(backend: NativeBackend, { a, b }: Tensors): tf.TensorInfo | undefined {
  if (!allFloat(a, b) || !tf.util.arraysEqual(a.shape, b.shape)) return undefined;
  // The tape adds up the gradients of a weight that is used twice. Those that a kernel put in the
  // weight's accumulator are summed already, and any other joins them there.
  const accumulator = [a, b].find((tensor) => backend.isAccumulator(tensor));
  const y = accumulator ? backend.share(accumulator) : backend.allocate(a.shape);
  if (!accumulator || a.dataId !== b.dataId) {
    backend.addon.combine(backend.floats(a), 1, backend.floats(b), 1, backend.floats(y));
  }
  return y;
}

function multiply(backend: NativeBackend, { a, b }: Tensors): tf.TensorInfo | undefined {
  if (!allFloat(a, b) || b.shape.length > 0) return undefined;
  const y = backend.allocate(a.shape);
  backend.addon.combine(backend.floats(a), backend.scalar(b), undefined, 0, backend.floats(y));
  return y;
}

function gather(
  backend: NativeBackend,
  { x, indices }: Tensors,
  { axis, batchDims }: tf.GatherV2Attrs,
): tf.TensorInfo | undefined {
  if (!allFloat(x) || axis !== 0 || batchDims || sizeOf(indices.shape) === 0) return undefined;
  const width = sizeOf(x.shape.slice(1));
  const y = backend.allocate([...indices.shape, ...x.shape.slice(1)]);
  const rows = backend.ints(indices);
  backend.addon.copyRows(backend.floats(x), rows, backend.floats(y), width, width, 0);
  return y;
}

function topK(
  backend: NativeBackend,
  { x }: Tensors,
  { k }: tf.TopKAttrs,
): tf.TensorInfo[] | undefined {
  if (!allFloat(x) || k === 0) return undefined;
  const shape = [...x.shape.slice(0, -1), k];
  const values = backend.allocate(shape);
  const indices = new Int32Array(sizeOf(shape));
  backend.addon.topK(backend.floats(x), backend.floats(values), indices, x.shape.at(-1)!, k);
  return [values, backend.makeTensorInfo(shape, 'int32', indices)];
}

function matMul(
  backend: NativeBackend,
  { a, b }: Tensors,
  { transposeA, transposeB }: tf.BatchMatMulAttrs,
): tf.TensorInfo | undefined {
  if (!allFloat(a, b) || a.shape.length !== 2 || b.shape.length !== 2) return undefined;
  const [m, k] = transposeA ? a.shape.toReversed() : a.shape;
  const n = b.shape[transposeB ? 0 : 1];
  const y = backend.allocate([m, n]);
  const left = backend.floats(a);
  const right = backend.floats(b);
  backend.addon.matMul(left, right, backend.floats(y), m, n, k, transposeA, transposeB);
  return y;
}

export const stockKernels = new Map<string, StockKernel>([
  [tf.Add, add],
  [tf.Multiply, multiply],
  [tf.GatherV2, gather],
  [tf.TopK, topK],
  [tf.BatchMatMul, matMul],
]);

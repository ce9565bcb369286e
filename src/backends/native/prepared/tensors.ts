// Tensors that stand for prepared matrices. They serve as the `w` of linear, bestWords and tokenCosts, and as
// tied embeddings, in inference.
import type { DataId, KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import { embed } from '../../ops/embed.js';
import type { FusedAttrs, FusedOp } from '../../ops/fused.js';
import { ACTIVATIONS, linear } from '../../ops/linear.js';
import { bestWords, tokenCosts } from '../../ops/output.js';
import { tf } from '../../tf.js';
import { fusedKernels } from '../fused-kernels.js';
import type { HostBackend } from '../host-backend.js';
import type { KernelTable } from '../implement.js';
import type { PreparedMatrix } from './matrix.js';

const matrices = new WeakMap<DataId, PreparedMatrix>();

/** Other ops see only `values`, and refuse the tensor if it has none. */
export function preparedTensor(
  matrix: PreparedMatrix,
  shape: number[],
  values: Float32Array = new Float32Array(),
): tf.Tensor {
  const info = (tf.backend() as HostBackend).view(values, shape);
  matrices.set(info.dataId, matrix);
  return tf.engine().makeTensorFromTensorInfo(info);
}

export function matrixOf({ dataId }: TensorInfo): PreparedMatrix | undefined {
  return matrices.get(dataId);
}

/** What the kernel `embed` needs for these words. */
export function embeddingsOf(
  backend: HostBackend,
  table: TensorInfo,
  ids: Int32Array,
): { table: Float32Array; ids: Int32Array } {
  const matrix = matrixOf(table);
  return matrix?.isExact ? matrix.lookUp(ids) : { table: backend.floats(table), ids };
}

/** They take the place of the kernels of the same names, to which they leave other matrices. */
export const preparedKernels: KernelTable = new Map();

function whenPrepared<Inputs extends Record<string, tf.Tensor | undefined>, Attrs>(
  { kernelName }: FusedOp<Inputs, Attrs>,
  forward: (b: HostBackend, w: PreparedMatrix, inputs: Inputs, attrs: Attrs) => TensorInfo,
): void {
  const otherwise = fusedKernels.get(kernelName)!;
  const kernel: KernelFunc = (args) => {
    const { inputs, attrs } = args.attrs as unknown as FusedAttrs<Attrs>;
    const matrix = matrixOf(inputs.w ?? inputs.table);
    if (!matrix) return otherwise(args);
    return forward(args.backend as HostBackend, matrix, inputs as Inputs, attrs);
  };
  preparedKernels.set(kernelName, kernel);
}

whenPrepared(linear, (b, w, { x, bias }, { activation = 'none' }) => {
  const y = b.allocate([x.shape[0], w.data.outputs]);
  w.linear(b.floats(x), b.floats(bias), b.floats(y), ACTIVATIONS.indexOf(activation));
  return y;
});

whenPrepared(embed, (b, { data: { inputs: width } }, inputs, attrs) => {
  const { table, ids } = embeddingsOf(b, inputs.table, attrs.ids);
  const y = b.allocate([ids.length, width]);
  b.addon.embed(table, ids, attrs.signal, attrs.positions, b.floats(y), width, attrs.scale);
  return y;
});

whenPrepared(bestWords, (b, w, { x, bias }, { k }) => {
  const y = b.allocate([2, x.shape[0], k]);
  const words = new Int32Array(x.shape[0] * k);
  w.bestWords(b.floats(x), b.floats(bias), b.floats(y).subarray(0, words.length), words, k);
  b.floats(y).set(words, words.length);
  return y;
});

whenPrepared(tokenCosts, (b, w, { x, bias }, { labels, smoothing }) => {
  if (smoothing > 0) throw new Error('A prepared output layer has no label smoothing');
  const costs = b.allocate([labels.length]);
  w.costs(b.floats(x), b.floats(bias), labels, b.floats(costs));
  return costs;
});

// Tensors that stand for prepared matrices. They serve as the `w` of linear, bestWords and tokenCosts, in inference.
import type { DataId, KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import type { FusedAttrs, FusedOp } from '../../ops/fused.js';
import { ACTIVATIONS, linear } from '../../ops/linear.js';
import { bestWords, type OutputInputs, tokenCosts } from '../../ops/output.js';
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

/** They take the place of the kernels of the same names, to which they leave other matrices. */
export const preparedKernels: KernelTable = new Map();

function whenPrepared<Attrs>(
  { kernelName }: FusedOp<OutputInputs, Attrs>,
  forward: (b: HostBackend, w: PreparedMatrix, inputs: OutputInputs, attrs: Attrs) => TensorInfo,
): void {
  const otherwise = fusedKernels.get(kernelName)!;
  const kernel: KernelFunc = (args) => {
    const { inputs, attrs } = args.attrs as unknown as FusedAttrs<Attrs>;
    const matrix = matrixOf(inputs.w);
    if (!matrix) return otherwise(args);
    return forward(args.backend as HostBackend, matrix, inputs as OutputInputs, attrs);
  };
  preparedKernels.set(kernelName, kernel);
}

whenPrepared(linear, (b, w, { x, bias }, { activation = 'none' }) => {
  const y = b.allocate([x.shape[0], w.data.outputs]);
  w.linear(b.floats(x), b.floats(bias), b.floats(y), ACTIVATIONS.indexOf(activation));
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

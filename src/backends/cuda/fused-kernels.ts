// Connects the fused ops that a GPU computes in its own way to the addon. ../native/fused-kernels.ts has the rest.
import type { Tensor, TensorInfo } from '@tensorflow/tfjs-core';
import { implement, type KernelTable } from '../native/implement.js';
import type { Floats } from '../native/kernels.js';
import { attention, type AttentionAttrs } from '../ops/attention.js';
import { NO_DROPOUT } from '../ops/dropout.js';
import { jointAttention, jointProjection, partsOf } from '../ops/joint-attention.js';
import { ACTIVATIONS } from '../ops/linear.js';
import type { Precision } from '../options.js';
import type { CudaBackend } from './backend.js';
import { withArenaArray } from './gpu-array.js';

export const gpuFusedKernels: KernelTable = new Map();

/** As `flashAttention` takes them: what is left out lies in the columns of the tensor before it. */
type Projected = { q: TensorInfo; k?: TensorInfo; v?: TensorInfo };

// prettier-ignore
function attend(b: CudaBackend, { q, k, v }: Projected, attrs: AttentionAttrs, taped: boolean): TensorInfo {
  const { spans, heads, causal = false, dropout = NO_DROPOUT } = attrs;
  const width = k ? q.shape[1] : q.shape[1] / 3;
  const y = b.allocateActivation([q.shape[0], width]);
  const logSums = taped ? b.reserve(y, q.shape[0] * heads) : undefined;
  b.addon.flashAttention(b.floats(q), b.floats(k), b.floats(v), b.floats(y), logSums, spans.packed,
    width, heads, causal, dropout.rate, dropout.seed);
  return y;
}

// prettier-ignore
function attendBackward(
  b: CudaBackend,
  { q, k, v }: Projected,
  { y, dy }: Record<'y' | 'dy', TensorInfo>,
  { spans, heads, causal = false, dropout = NO_DROPOUT }: AttentionAttrs,
): Record<keyof Projected, TensorInfo | undefined> {
  const d = { q: b.allocateLike(q), k: k && b.allocateLike(k), v: v && b.allocateLike(v) };
  b.addon.flashAttentionBackward(b.floats(dy), b.floats(q), b.floats(k), b.floats(v), b.floats(y),
    b.reserved(y)[0], b.floats(d.q), b.floats(d.k), b.floats(d.v), spans.packed, y.shape[1], heads,
    causal, dropout.rate, dropout.seed);
  return d;
}

implement(attention, { forward: attend, backward: attendBackward }, gpuFusedKernels);

// prettier-ignore
implement(jointAttention, {
  forward: (b: CudaBackend, { q, kv }, attrs, taped) => attend(b, { q, k: kv }, attrs, taped),
  backward(b, { q, kv }, output, attrs) {
    const d = attendBackward(b, { q, k: kv }, output, attrs);
    return { q: d.q, kv: d.k };
  },
}, gpuFusedKernels);

/** The tensors side by side. Unless they are a replica's weights, that copy lasts as long as `y`. */
function joined(b: CudaBackend, tensors: Tensor[], precision: Precision, y: TensorInfo): Floats {
  const parts = tensors.map((tensor) => b.floats(tensor));
  const width = tensors[0].shape.at(-1)!;
  const kept = b.weightCopies.joined(parts, width, precision);
  if (kept) return kept;
  const copy = b.reserve(y, parts.length * parts[0].length, precision);
  b.addon.joinColumns(parts[0], parts[1], parts[2], copy, width);
  return copy;
}

/** The gradient of each tensor, to which its columns of `sums` have been added. */
function splitGradients(b: CudaBackend, tensors: Tensor[], sums: Floats): TensorInfo[] {
  const gradients = tensors.map((tensor) => b.gradientOf(tensor));
  const [first, second, third] = gradients.map((gradient) => b.floats(gradient));
  b.addon.addSplitColumns(first, second, third, sums, tensors[0].shape.at(-1)!);
  return gradients;
}

const NO_ACTIVATION = ACTIVATIONS.indexOf('none');

// prettier-ignore
implement(jointProjection, {
  forward(b: CudaBackend, inputs) {
    const { x, wk } = inputs;
    const { matrices, biases } = partsOf(inputs);
    const y = b.allocateActivation([x.shape[0], matrices.length * wk.shape[1]!]);
    b.addon.linear(b.floats(x), joined(b, matrices, b.precision, y), joined(b, biases, 'float32', y),
      b.floats(y), undefined, x.shape[1]!, false, NO_ACTIVATION, 0, 0);
    return y;
  },
  backward(b, inputs, { y, dy }) {
    const { x } = inputs;
    const { matrices, biases } = partsOf(inputs);
    const w = joined(b, matrices, b.precision, y);
    const dx = b.gradientOfInput(x);
    return withArenaArray(w.length + y.shape[1], (sums) => {
      sums.fill(0);
      const dw = sums.subarray(0, w.length);
      const dBias = sums.subarray(w.length);
      b.addon.linearBackward(b.floats(dy), b.floats(x), w, b.floats(y), undefined, b.floats(dx.tensor),
        dw, dBias, x.shape[1]!, false, NO_ACTIVATION, 0, 0, dx.isSum);
      const [wv, wk, wq] = splitGradients(b, matrices, dw).toReversed();
      const [bv, bk, bq] = splitGradients(b, biases, dBias).toReversed();
      return { x: dx.tensor, wq, bq, wk, bk, wv, bv };
    });
  },
}, gpuFusedKernels);

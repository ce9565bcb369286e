// Connects each fused op to the addon: allocates its results, and passes the arrays.
import { sizeOf } from '../../common/numbers.js';
import { addNorm, NORM_EPSILON } from '../ops/add-norm.js';
import { firstHeadWeights, pickedLogLoss } from '../ops/alignment.js';
import { attention } from '../ops/attention.js';
import { NO_DROPOUT } from '../ops/dropout.js';
import { embed } from '../ops/embed.js';
import { extendPast } from '../ops/extend-past.js';
import { gatedScan } from '../ops/gated-scan.js';
import { interleaveHalves, interleavedRows } from '../ops/interleave.js';
import { ACTIVATIONS, linear, rectify } from '../ops/linear.js';
import { bestWords, logSumExp, outputLoss, tokenCosts } from '../ops/output.js';
import { noisyTopK, runSamplingKernel } from '../ops/sample-words.js';
import type { HostBackend } from './host-backend.js';
import { implement, type KernelTable } from './implement.js';

/** Whole once this module has run. */
export { fusedKernels } from './implement.js';
/** A GPU has those of ../cuda/fused-kernels.ts instead. */
export const cpuFusedKernels: KernelTable = new Map();

// prettier-ignore
implement(linear, {
  forward(b, { x, w, bias }, { transposed = false, activation = 'none', dropout = NO_DROPOUT }, taped) {
    const y = b.allocateActivation([x.shape[0], w.shape[transposed ? 0 : 1]!]);
    const smooth = activation === 'swish' || activation === 'gelu';
    const preActivation = taped && smooth ? b.reserve(y, sizeOf(y.shape), b.precision) : undefined;
    b.addon.linear(b.floats(x), b.operand(w), b.floats(bias), b.floats(y), preActivation, x.shape[1]!,
      transposed, ACTIVATIONS.indexOf(activation), dropout.rate, dropout.seed);
    return y;
  },
  backward(b, { x, w, bias }, { y, dy }, { transposed = false, activation = 'none', dropout = NO_DROPOUT }) {
    const dx = b.gradientOfInput(x);
    const d = { x: dx.tensor, w: b.gradientOf(w), bias: bias && b.gradientOf(bias) };
    b.addon.linearBackward(b.floats(dy), b.floats(x), b.operand(w), b.floats(y), b.reserved(y)[0],
      b.floats(d.x), b.floats(d.w), b.floats(d.bias), x.shape[1]!, transposed,
      ACTIVATIONS.indexOf(activation), dropout.rate, dropout.seed, dx.isSum);
    return d;
  },
});

// prettier-ignore
implement(attention, {
  forward(b: HostBackend, { q, k, v }, { spans, heads, causal = false, dropout = NO_DROPOUT }, taped) {
    const y = b.allocate(q.shape);
    const weights = taped ? b.reserve(y, heads * spans.weightsPerHead) : undefined;
    b.addon.attention(b.floats(q), b.floats(k), b.floats(v), b.floats(y), weights, spans.packed,
      q.shape[1]!, heads, causal, dropout.rate, dropout.seed);
    return y;
  },
  backward(b, { q, k, v }, { y, dy }, { spans, heads, dropout = NO_DROPOUT }) {
    const d = { q: b.allocateLike(q), k: b.allocateLike(k), v: b.allocateLike(v) };
    b.addon.attentionBackward(b.floats(dy), b.floats(q), b.floats(k), b.floats(v), b.reserved(y)[0],
      b.floats(d.q), b.floats(d.k), b.floats(d.v), spans.packed, q.shape[1]!, heads, dropout.rate,
      dropout.seed);
    return d;
  },
}, cpuFusedKernels);

// prettier-ignore
implement(firstHeadWeights, {
  forward(b, { q, k }, { spans, heads }) {
    const y = b.allocate([spans.weightsPerHead]);
    b.addon.firstHeadWeights(b.floats(q), b.floats(k), b.floats(y), spans.packed, q.shape[1]!, heads);
    return y;
  },
  backward(b, { q, k }, { y, dy }, { spans, heads }) {
    const d = { q: b.allocateLike(q), k: b.allocateLike(k) };
    b.addon.firstHeadWeightsBackward(b.floats(dy), b.floats(q), b.floats(k), b.floats(y),
      b.floats(d.q), b.floats(d.k), spans.packed, q.shape[1]!, heads);
    return d;
  },
});

// prettier-ignore
implement(pickedLogLoss, {
  forward(b, { x }, { indices, weights }) {
    const loss = b.allocate([]);
    b.addon.pickedLogLoss(b.floats(x), indices, weights, b.floats(loss), pickedLogLoss.epsilon);
    return loss;
  },
  backward(b, { x }, { dy }, { indices, weights }) {
    const d = { x: b.allocateLike(x) };
    b.addon.pickedLogLossBackward(b.scalar(dy), b.floats(x), indices, weights, b.floats(d.x),
      pickedLogLoss.epsilon);
    return d;
  },
});

// prettier-ignore
implement(gatedScan, {
  forward(b, { x, gates, initial }, { lengths }) {
    const y = b.allocateActivation(x.shape);
    b.addon.gatedScan(b.floats(x), b.floats(gates), b.floats(initial), b.floats(y), lengths, x.shape[1]!);
    return y;
  },
  backward(b, { x, gates, initial }, { y, dy }, { lengths }) {
    const d = {
      x: b.allocateLike(x),
      gates: b.allocateLike(gates),
      initial: initial && b.allocateLike(initial),
    };
    b.addon.gatedScanBackward(b.floats(dy), b.floats(x), b.floats(gates), b.floats(initial),
      b.floats(y), b.floats(d.x), b.floats(d.gates), b.floats(d.initial), lengths, x.shape[1]!);
    return d;
  },
});

implement(rectify, {
  forward(b, { x }) {
    const y = b.allocateActivation(x.shape);
    b.addon.keepPositive(b.floats(x), b.floats(x), b.floats(y));
    return y;
  },
  backward(b, { x }, { dy }) {
    const d = { x: b.allocateLike(x) };
    b.addon.keepPositive(b.floats(dy), b.floats(x), b.floats(d.x));
    return d;
  },
});

// prettier-ignore
implement(addNorm, {
  forward(b, { x, residual, scale, bias }, attrs, taped) {
    const { dropout = NO_DROPOUT, rms, epsilon = NORM_EPSILON } = attrs;
    const y = b.allocateActivation(x.shape);
    const normalized = taped && scale ? b.reserve(y, x.size, b.precision) : undefined;
    const inverses = normalized && b.reserve(y, x.shape[0]);
    b.addon.addNorm(b.floats(x), b.floats(residual), b.floats(scale), b.floats(bias), b.floats(y),
      normalized, inverses, x.shape[1]!, !rms, epsilon, dropout.rate, dropout.seed);
    return y;
  },
  backward(b, { x, residual, scale, bias }, { y, dy }, { dropout = NO_DROPOUT, rms }) {
    const d = {
      x: b.allocateLike(x),
      residual: residual && b.allocateLike(residual),
      scale: scale && b.gradientOf(scale),
      bias: bias && b.gradientOf(bias),
    };
    const [normalized, inverses] = b.reserved(y);
    b.addon.addNormBackward(b.floats(dy), b.floats(scale), normalized, inverses, b.floats(d.x),
      b.floats(d.residual), b.floats(d.scale), b.floats(d.bias), x.shape[1]!, !rms, dropout.rate,
      dropout.seed);
    return d;
  },
});

implement(embed, {
  forward(b, { table }, { ids, scale, positions, signal }) {
    const y = b.allocateActivation([ids.length, table.shape[1]!]);
    b.addon.embed(b.floats(table), ids, signal, positions, b.floats(y), table.shape[1]!, scale);
    return y;
  },
  backward(b, { table }, { dy }, { ids, scale }) {
    const d = { table: b.gradientOf(table) };
    b.addon.embedBackward(b.floats(dy), ids, b.floats(d.table), table.shape[1]!, scale);
    return d;
  },
});

// prettier-ignore
implement(tokenCosts, {
  forward(b, { x, w, bias }, { labels, smoothing }) {
    const costs = b.allocate([labels.length]);
    b.addon.outputLoss(b.floats(x), b.operand(w), b.floats(bias), labels, undefined, b.floats(costs),
      undefined, undefined, undefined, x.shape[1]!, smoothing, 0);
    return costs;
  },
});

// The forward kernel computes the gradients while it has the logits. The backward one scales them.
// prettier-ignore
implement(outputLoss, {
  forward(b, { x, w, bias }, { labels, labelWeights, smoothing, divergence = 0 }, taped) {
    const loss = b.allocate([]);
    const costs = b.allocate([labels.length]);
    const [dx, dw, dBias] = taped
      ? [b.reserve(loss, x.size, b.precisionOf(x)), b.reserve(loss, w.size), b.reserve(loss, w.shape[0])]
      : [];
    b.addon.outputLoss(b.floats(x), b.operand(w), b.floats(bias), labels, labelWeights, b.floats(costs),
      dx, dw, dBias, x.shape[1]!, smoothing, divergence);
    b.addon.weightedSum(b.floats(costs), labelWeights, b.floats(loss));
    b.disposeIntermediateTensorInfo(costs);
    return loss;
  },
  backward(b, { x, w, bias }, { y, dy }) {
    const [dx, dw, dBias] = b.reserved(y);
    const scale = b.scalar(dy);
    const d = { x: b.allocateLike(x), w: b.gradientOf(w), bias: bias && b.gradientOf(bias) };
    b.addon.combine(dx, scale, undefined, 0, b.floats(d.x));
    b.addon.combine(dw, scale, b.floats(d.w), 1, b.floats(d.w));
    if (d.bias) b.addon.combine(dBias, scale, b.floats(d.bias), 1, b.floats(d.bias));
    return d;
  },
});

implement(interleaveHalves, {
  forward(b, { x }) {
    const [rows, width] = x.shape;
    const y = b.allocateLike(x);
    b.addon.copyRows(b.floats(x), interleavedRows(rows, 2), b.floats(y), width, width, 0);
    return y;
  },
  backward(b, { x }, { dy }) {
    const [rows, width] = x.shape;
    const d = { x: b.allocateLike(x) };
    b.addon.copyRows(b.floats(dy), interleavedRows(rows, rows / 2), b.floats(d.x), width, width, 0);
    return d;
  },
});

implement(logSumExp, {
  forward(b, { x }) {
    const y = b.allocate([x.shape[0]]);
    b.addon.logSumExp(b.floats(x), b.floats(y), x.shape[1]!);
    return y;
  },
});

// prettier-ignore
implement(bestWords, {
  forward(b, { x, w, bias }, { k }) {
    const y = b.allocate([2, x.shape[0], k]);
    const words = new Int32Array(x.shape[0] * k);
    b.addon.bestWords(b.floats(x), b.operand(w), b.floats(bias), b.floats(y).subarray(0, words.length),
      words, x.shape[1]!, k);
    b.floats(y).set(words, words.length);
    return y;
  },
});

// prettier-ignore
implement(noisyTopK, {
  forward(b: HostBackend, { logits }, attrs) {
    const y = b.allocate([2, logits.shape[0], attrs.k]);
    runSamplingKernel(b.addon, b.floats(logits), b.floats(y), attrs);
    return y;
  },
}, cpuFusedKernels);

implement(extendPast, {
  forward(b, { past, latest }, { parents, length }) {
    const width = latest.shape[1]!;
    const y = b.allocateLike(latest, [parents.length * (length + 1), width]);
    const before = length * width;
    const after = (length + 1) * width;
    b.addon.copyRows(b.floats(past), parents, b.floats(y), before, after, 0);
    b.addon.copyRows(b.floats(latest), undefined, b.floats(y), width, after, before);
    return y;
  },
});

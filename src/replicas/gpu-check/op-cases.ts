// Every op that a GPU runs in training and search. Sizes pass a tile's edge, and leave a remainder.
import { addNorm } from '../../backends/ops/add-norm.js';
import { firstHeadWeights, pickedLogLoss } from '../../backends/ops/alignment.js';
import { attention, type AttentionAttrs } from '../../backends/ops/attention.js';
import type { Dropout } from '../../backends/ops/dropout.js';
import { embed } from '../../backends/ops/embed.js';
import { extendPast } from '../../backends/ops/extend-past.js';
import { gatedScan } from '../../backends/ops/gated-scan.js';
import { interleaveHalves } from '../../backends/ops/interleave.js';
import { jointAttention, jointProjection } from '../../backends/ops/joint-attention.js';
import { linear, rectify } from '../../backends/ops/linear.js';
import { bestWords, logSumExp, outputLoss, tokenCosts } from '../../backends/ops/output.js';
import { AttentionSpans, consecutiveSpans } from '../../backends/ops/spans.js';
import { tf } from '../../backends/tf.js';
import { sizeOf, sum } from '../../common/numbers.js';
import type { Results } from './comparison.js';
import { exactFloats } from './inputs.js';
import { forward, type Input, type OpCase, type Tensors, withGradients } from './op-case.js';

function scaled(shape: number[], seed: number, scale: number, steps?: number): Input {
  return { shape, values: exactFloats(sizeOf(shape), seed, steps).map((value) => value * scale) };
}

function indices(count: number, end: number): Int32Array {
  return Int32Array.from({ length: count }, (_, i) => (i * 37 + end - 1) % end);
}

function linearCases(dropout?: Dropout): OpCase[] {
  // Rounding could turn the sign of a sum near zero, and with it ReLU's whole gradient. These sums are
  // eighths below 10, which bfloat16 holds exactly in whatever order they are added.
  const exact = {
    x: scaled([136, 72], 1, 1, 1),
    w: scaled([72, 136], 2, 1 / 8, 1),
    bias: scaled([1, 136], 3, 1 / 8, 1),
  };
  const even = { x: [24, 40], w: scaled([40, 48], 2, 1 / 4), bias: [1, 48] };
  const odd = { x: [13, 21], w: scaled([35, 21], 2, 1 / 4) };
  // prettier-ignore
  return [
    withGradients('linear with ReLU', exact, (each) => linear(each, { activation: 'relu', dropout }), [136, 136]),
    withGradients('linear', even, (each) => linear(each, {}), [24, 48]),
    withGradients('linear with swish', even, (each) => linear(each, { activation: 'swish', dropout }), [24, 48]),
    withGradients('linear with GELU', odd, (each) => linear(each, { activation: 'gelu', transposed: true }), [13, 35]),
    withGradients('rectify', { x: [9, 130] }, (each) => rectify(each, {}), [9, 130]),
    forward('matMul', { a: [24, 40], b: [24, 40] }, ({ a, b }) => tf.matMul(a, b, false, true)),
  ];
}

function spansOf(queries: number[], keys: number[]): AttentionSpans {
  return new AttentionSpans(consecutiveSpans(queries), consecutiveSpans(keys));
}

function attentionCases(dropout?: Dropout): OpCase[] {
  function attending(
    kernel: string,
    queries: number[],
    keys: number[],
    width: number,
    attrs: { heads: number; causal?: boolean; dropout?: Dropout },
  ): OpCase {
    const inputs = { q: [sum(queries), width], k: [sum(keys), width], v: [sum(keys), width] };
    const spans = spansOf(queries, keys);
    return withGradients(kernel, inputs, (each) => attention(each, { ...attrs, spans }), inputs.q);
  }
  // The hypotheses of a beam attend to the same source.
  const source = { start: 0, length: 35 };
  const beam = new AttentionSpans(consecutiveSpans([1, 1]), [source, source]);
  const aligned = spansOf([4, 5], [17, 6]);
  const picked = { indices: Int32Array.of(2, 7, 2), weights: Float32Array.of(1, 0.5, 2) };
  const probabilities = { shape: [9], values: exactFloats(9, 1).map((value) => value / 4 + 0.5) };
  // prettier-ignore
  return [
    attending('causal attention', [35], [35], 64, { heads: 1, causal: true, dropout }),
    attending('attention', [9, 4], [18, 5], 64, { heads: 2, dropout }),
    attending('attention with deep heads', [3], [5], 128, { heads: 1 }),
    attending('attention with narrow heads', [5], [7], 10, { heads: 2 }),
    forward('attention in search', { q: [2, 64], k: [35, 64], v: [35, 64] }, (each) => attention(each, { spans: beam, heads: 1 })),
    withGradients('firstHeadWeights', { q: [9, 32], k: [23, 32] }, (each) => firstHeadWeights(each, { spans: aligned, heads: 2 }), [aligned.weightsPerHead]),
    withGradients('pickedLogLoss', { x: probabilities }, (each) => pickedLogLoss(each, picked), []),
  ];
}

/** Attention from its projections on, in each of the ways that the Transformer computes it. */
function projectionCases(dropout?: Dropout): OpCase[] {
  // As for ReLU, these products are exact, so that the softmax does not magnify a rounding.
  const eighths = (rows: number, seed: number): Input => scaled([rows, 64], seed, 1 / 8, 1);
  const inputs = {
    x: scaled([18, 64], 1, 1, 1),
    wq: eighths(64, 2),
    wk: eighths(64, 3),
    wv: eighths(64, 4),
    bq: eighths(1, 5),
    bv: eighths(1, 6),
  };
  const attrs: AttentionAttrs = { spans: spansOf([13, 5], [13, 5]), heads: 1, dropout };
  function attend(
    parts: 'qkv' | 'kv',
    { x, wq, bq, ...given }: Tensors<keyof typeof inputs>,
  ): tf.Tensor {
    // The keys' bias has no effect, so its gradient is nothing but rounding, and is not compared.
    const memory = { ...given, x, bk: tf.ones([1, 64]) };
    const project = (w: tf.Tensor, bias: tf.Tensor): tf.Tensor => linear({ x, w, bias }, {});
    if (!jointProjection.hasKernel()) {
      const { wk, bk, wv, bv } = memory;
      return attention({ q: project(wq, bq), k: project(wk, bk), v: project(wv, bv) }, attrs);
    }
    return parts === 'qkv'
      ? jointAttention({ q: jointProjection({ ...memory, wq, bq }, {}) }, attrs)
      : jointAttention({ q: project(wq, bq), kv: jointProjection(memory, {}) }, attrs);
  }
  return (['qkv', 'kv'] as const).map((parts) =>
    withGradients(`jointProjection of ${parts}`, inputs, (each) => attend(parts, each), [18, 64]),
  );
}

function rowCases(dropout?: Dropout): OpCase[] {
  const rows = (width: number): Record<'x' | 'residual', Input> => ({
    x: [9, width],
    residual: [9, width],
  });
  const words = {
    ids: Int32Array.of(-1, 3, 8, 3, 0, 3, 3, 3, 3, 3, 3, 3),
    positions: indices(12, 3),
    scale: 2,
    signal: exactFloats(3 * 136, 5),
  };
  const scan = { x: [9, 40], gates: [9, 40], initial: [3, 40] };
  const past = { parents: Int32Array.of(2, 0, 2, 1), length: 2 };
  // prettier-ignore
  return [
    withGradients('addNorm without a norm', rows(64), (each) => addNorm(each, { dropout }), [9, 64]),
    forward('combine', rows(64), ({ x, residual }) => tf.add(tf.mul(x, 0.75), residual)),
    withGradients('addNorm', { ...rows(512), scale: [1, 512], bias: [1, 512] }, (each) => addNorm(each, { dropout }), [9, 512]),
    withGradients('addNorm of wide rows', { x: [2, 1024], scale: [1, 1024], bias: [1, 1024] }, (each) => addNorm(each, {}), [2, 1024]),
    withGradients('addNorm with RMS', { x: [5, 27], scale: [1, 27] }, (each) => addNorm(each, { rms: true }), [5, 27]),
    withGradients('embed', { table: [9, 136] }, (each) => embed(each, words), [12, 136]),
    withGradients('gatedScan', scan, (each) => gatedScan(each, { lengths: Int32Array.of(5, 1, 3) }), [9, 40]),
    forward('extendPast', { past: [6, 136], latest: [4, 136] }, (each) => extendPast(each, past)),
    forward('gather', { x: [3, 40] }, ({ x }) => tf.gather(x, tf.tensor1d([2, 0, 2], 'int32'))),
  ];
}

/** Rows of more than 4,096 words, as in real vocabularies, have kernels of their own. */
const LONG_ROW = 4104;

function outputCases(): OpCase[] {
  const layer = (
    tokens: number,
    words: number,
    width: number,
  ): Record<'x' | 'w' | 'bias', Input> => ({
    x: [tokens, width],
    w: scaled([words, width], 2, 1 / 8),
    bias: [1, words],
  });
  const attrs = (tokens: number, words: number): { labels: Int32Array; smoothing: number } => ({
    labels: indices(tokens, words),
    smoothing: 0.1,
  });
  const labelWeights = exactFloats(18, 6).map((value) => value + 1);
  // Three words lead by more than any product can make up, so that no rounding changes their order.
  const bias = new Float32Array(LONG_ROW);
  for (const [rank, word] of [LONG_ROW - 1, 3, 70].entries()) bias[word] = 9 - 3 * rank;
  const ranked = { ...layer(3, LONG_ROW, 8), bias: { shape: [1, LONG_ROW], values: bias } };
  const { x, w } = layer(2, LONG_ROW, 8);
  const readBest = (value: ArrayLike<number>): Results => ({
    value: Array.from(value).slice(0, 9),
    // As right or wrong, since a wrong id may differ little from the right one.
    choice: Array.from(value, (id, i) => Number(id === [LONG_ROW - 1, 3, 70][i % 3])).slice(9),
  });
  // prettier-ignore
  return [
    withGradients('outputLoss', layer(18, 200, 32), (each) => outputLoss(each, { ...attrs(18, 200), labelWeights }), []),
    withGradients('outputLoss of a large vocabulary', layer(2, 29_000, 2), (each) => outputLoss(each, attrs(2, 29_000)), []),
    withGradients('outputLoss without a bias', { x, w }, (each) => outputLoss(each, attrs(2, LONG_ROW)), []),
    withGradients('outputLoss of twins', layer(4, 200, 32), (each) => outputLoss(each, { ...attrs(4, 200), divergence: 1 }), []),
    withGradients('outputLoss of twins and a long row', layer(2, LONG_ROW, 8), (each) => outputLoss(each, { ...attrs(2, LONG_ROW), divergence: 1 }), []),
    withGradients('interleaveHalves', { x: [6, 16] }, (each) => interleaveHalves(each, {}), [6, 16]),
    forward('tokenCosts', layer(2, LONG_ROW + 3, 12), (each) => tokenCosts(each, attrs(2, LONG_ROW + 3))),
    forward('bestWords', ranked, (each) => bestWords(each, { k: 3 }), readBest),
    forward('logSumExp', { x: [2, LONG_ROW + 3] }, (each) => logSumExp(each, {})),
    forward('topK', { x: [3, 131] }, (each) => tf.topk(each.x, 4).values),
  ];
}

/** `hasDropout` is for a backend whose masks are the CPU's. */
export function opCases(hasDropout: boolean): OpCase[] {
  const dropout = hasDropout ? { rate: 0.25, seed: 4_000_000_123 } : undefined;
  return [
    // All others use the first two of these, so those must be the first to be named.
    ...rowCases(dropout),
    ...linearCases(dropout),
    ...attentionCases(dropout),
    ...projectionCases(dropout),
    ...outputCases(),
  ];
}

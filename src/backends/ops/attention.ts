import { tf } from '../tf.js';
import { range } from '../../common/numbers.js';
import { type Dropout, NO_DROPOUT, plainDropout } from './dropout.js';
import { fusedOp } from './fused.js';
import { gatherRows } from './gather-rows.js';
import { type AttentionSpans, consecutiveSpans, longest, type Span } from './spans.js';

export interface AttentionAttrs {
  spans: AttentionSpans;
  heads: number;
  /** Whether query i of a sentence sees only its keys up to i. */
  causal?: boolean;
  dropout?: Dropout;
}

/** Packed rows as [sentences, heads, longest, depth]. Padding repeats a sentence's last row. */
function splitHeads(x: tf.Tensor, spans: Span[], heads: number): tf.Tensor {
  const padTo = longest(spans);
  const rows = spans.flatMap(({ start, length }) =>
    range(padTo).map((position) => start + Math.min(position, length - 1)),
  );
  const padded = gatherRows(x, Int32Array.from(rows));
  return tf.transpose(tf.reshape(padded, [spans.length, padTo, heads, -1]), [0, 2, 1, 3]);
}

/** The inverse of `splitHeads`. */
function joinHeads(x: tf.Tensor, spans: Span[]): tf.Tensor {
  const padTo = longest(spans);
  const padded = tf.reshape(tf.transpose(x, [0, 2, 1, 3]), [spans.length * padTo, -1]);
  const rows = spans.flatMap(({ length }, i) => range(length).map((j) => i * padTo + j));
  return gatherRows(padded, Int32Array.from(rows));
}

/** Softmax weights of shape [sentences, heads, longest query, longest key]. */
export function paddedWeights(q: tf.Tensor, k: tf.Tensor, attrs: AttentionAttrs): tf.Tensor {
  const { spans, heads, causal } = attrs;
  const queries = range(longest(spans.queries));
  const keys = range(longest(spans.keys));
  const hidden = spans.keys.flatMap(({ length }) =>
    queries.flatMap((i) => keys.map((j) => (j >= length || (causal && j > i) ? -1e9 : 0))),
  );
  const scores = tf.matMul(
    splitHeads(q, spans.queries, heads),
    splitHeads(k, spans.keys, heads),
    false,
    true,
  );
  const scale = Math.sqrt(heads / q.shape[1]!);
  const mask = tf.tensor(hidden, [spans.keys.length, 1, queries.length, keys.length]);
  return tf.softmax(tf.add(tf.mul(scores, scale), mask));
}

/** Maps an index of the padded weights to the same weight's index in the kernel's layout. */
function kernelIndexer({ spans, heads }: AttentionAttrs): (index: number) => number {
  const queries = longest(spans.queries);
  const keys = longest(spans.keys);
  const blocks = consecutiveSpans(
    spans.queries.flatMap(({ length }, i) => Array(heads).fill(length * spans.paddedKeys(i))),
  );
  return (index) => {
    const row = Math.floor(index / keys);
    const block = Math.floor(row / queries);
    const stride = spans.paddedKeys(Math.floor(block / heads));
    return blocks[block].start + (row % queries) * stride + (index % keys);
  };
}

/** Multi-head scaled dot-product attention over packed rows of shape [tokens, width]. */
export const attention = fusedOp(
  'GraphgroupAttention',
  ({ q, k, v }: { q: tf.Tensor; k: tf.Tensor; v: tf.Tensor }, attrs: AttentionAttrs) => {
    const { spans, heads, dropout = NO_DROPOUT } = attrs;
    const weights = plainDropout(paddedWeights(q, k, attrs), dropout, kernelIndexer(attrs));
    return joinHeads(tf.matMul(weights, splitHeads(v, spans.keys, heads)), spans.queries);
  },
);

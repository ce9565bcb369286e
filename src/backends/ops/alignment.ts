import { tf } from '../tf.js';
import { range } from '../../common/numbers.js';
import { type AttentionAttrs, paddedWeights } from './attention.js';
import { fusedOp } from './fused.js';
import { gatherRows } from './gather-rows.js';

const EPSILON = 1e-6;

/** The first head's softmax weights, in one row: `AttentionSpans.weightRows` says where each is. */
export const firstHeadWeights = fusedOp(
  'GraphgroupFirstHeadWeights',
  ({ q, k }: { q: tf.Tensor; k: tf.Tensor }, attrs: Pick<AttentionAttrs, 'spans' | 'heads'>) => {
    const { spans, heads } = attrs;
    const padded = paddedWeights(q, k, attrs);
    const [, , queries, keys] = padded.shape as number[];
    // The padding of a row reads the zero that is put after all weights.
    const indices = spans.queries.flatMap(({ length }, s) =>
      range(length).flatMap((i) =>
        range(spans.paddedKeys(s)).map((j) =>
          j < spans.keys[s].length ? (s * heads * queries + i) * keys + j : padded.size,
        ),
      ),
    );
    return gatherRows(tf.pad(tf.reshape(padded, [-1]), [[0, 1]]), Int32Array.from(indices));
  },
);

interface PickedAttrs {
  indices: Int32Array;
  weights: Float32Array;
}

/** The cross-entropy of some of the probabilities in a row: `-sum(weights * log(x[indices]))`. */
export const pickedLogLoss = Object.assign(
  fusedOp('GraphgroupPickedLogLoss', ({ x }: { x: tf.Tensor }, { indices, weights }: PickedAttrs) =>
    tf.neg(tf.sum(tf.mul(tf.log(tf.add(gatherRows(x, indices), EPSILON)), tf.tensor1d(weights)))),
  ),
  { epsilon: EPSILON },
);

import { tf } from '../tf.js';
import { fusedOp } from './fused.js';
import { gatherRows } from './gather-rows.js';
import { consecutiveSpans, longest } from './spans.js';

type ScanInputs = {
  x: tf.Tensor;
  gates: tf.Tensor;
  /** The state before each sentence's first row. It defaults to zeros. */
  initial?: tf.Tensor;
};

/** Along each sentence, `y[t] = g * y[t - 1] + (1 - g) * x[t]`, where `g = sigmoid(gates[t])`. */
export const gatedScan = fusedOp(
  'GraphgroupGatedScan',
  ({ x, gates, initial }: ScanInputs, { lengths }: { lengths: Int32Array }) => {
    const spans = consecutiveSpans(lengths);
    const states = [initial ?? tf.zeros([spans.length, x.shape[1]!])];
    for (let t = 0; t < longest(spans); t++) {
      // A sentence that has ended repeats its last row, and those states are not used.
      const rows = Int32Array.from(spans, ({ start, length }) => start + Math.min(t, length - 1));
      const input = gatherRows(x, rows);
      const gate = tf.sigmoid(gatherRows(gates, rows));
      states.push(tf.add(input, tf.mul(gate, tf.sub(states[t], input))));
    }
    const order = spans.flatMap(({ length }, i) =>
      Array.from({ length }, (_, t) => (t + 1) * spans.length + i),
    );
    return gatherRows(tf.concat(states), Int32Array.from(order));
  },
);

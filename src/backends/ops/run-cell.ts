import { tf } from '../tf.js';
import { fusedOp } from './fused.js';
import { pickRows } from './pick-rows.js';

// Each in the order of its enum in native/recurrent-kernels.h.
export const CELL_KINDS = ['simple', 'gru', 'lstm'] as const;
export const CELL_ACTIVATIONS = ['linear', 'relu', 'tanh', 'sigmoid', 'hardSigmoid'] as const;

export type CellKind = (typeof CELL_KINDS)[number];
export type CellActivation = (typeof CELL_ACTIVATIONS)[number];

/** In the place of a row, at a step that leaves a sequence's states as they are. */
export const MASKED = -1;

export interface CellAttrs {
  kind: CellKind;
  activation: CellActivation;
  gateActivation: CellActivation;
  /** [steps, batch]: the row of `x` that each step of each sequence reads. */
  rows: Int32Array;
  /** [batch, units]: multiplies `h` wherever a step reads it. */
  dropoutMask?: Float32Array;
}

const ACTIVATE: Record<CellActivation, (x: tf.Tensor) => tf.Tensor> = {
  linear: (x) => x,
  relu: (x) => tf.relu(x),
  tanh: (x) => tf.tanh(x),
  sigmoid: (x) => tf.sigmoid(x),
  hardSigmoid: (x) => tf.clipByValue(tf.add(tf.mul(x, 0.2), 0.5), 0, 1),
};

/** The states after one step: h, and an LSTM's c. */
function step(x: tf.Tensor, w: tf.Tensor, [h, c]: tf.Tensor[], attrs: CellAttrs): tf.Tensor[] {
  const activate = ACTIVATE[attrs.activation];
  const gate = ACTIVATE[attrs.gateActivation];
  if (attrs.kind === 'simple') return [activate(tf.add(x, tf.matMul(h, w)))];
  if (attrs.kind === 'lstm') {
    const [input, forget, candidate, output] = tf.split(tf.add(x, tf.matMul(h, w)), 4, 1);
    const carry = tf.add(tf.mul(gate(forget), c), tf.mul(gate(input), activate(candidate)));
    return [tf.mul(gate(output), activate(carry)), carry];
  }
  const xs = tf.split(x, 3, 1);
  const ws = tf.split(w, 3, 1);
  const sum = (i: number, state: tf.Tensor): tf.Tensor => tf.add(xs[i], tf.matMul(state, ws[i]));
  const update = gate(sum(0, h));
  const candidate = activate(sum(2, tf.mul(gate(sum(1, h)), h)));
  return [tf.add(tf.mul(update, h), tf.mul(tf.sub(1, update), candidate))];
}

/**
 * Runs one of tfjs's recurrent cells along a batch of sequences. `x` has the inputs, already multiplied by the
 * cell's kernel and with its bias, and `w` is the recurrent kernel. `h`, and for an LSTM `c`, are the initial states.
 * The result has h after each step, as [steps * batch, units], and below that an LSTM's last c.
 */
export const runCell = fusedOp(
  'GraphgroupRunCell',
  (
    { x, w, h, c }: { x: tf.Tensor; w: tf.Tensor; h: tf.Tensor; c?: tf.Tensor },
    attrs: CellAttrs,
  ) => {
    const [batch] = h.shape;
    const dropoutMask = attrs.dropoutMask ? tf.tensor(attrs.dropoutMask, h.shape) : 1;
    const outputs: tf.Tensor[] = [];
    let states = c ? [h, c] : [h];
    for (let first = 0; first < attrs.rows.length; first += batch) {
      const rows = attrs.rows.subarray(first, first + batch);
      const taken = tf.tensor(
        Float32Array.from(rows, (row) => Number(row !== MASKED)),
        [batch, 1],
      );
      const inputs = pickRows.plain({ x }, { rows: rows.map((row) => Math.max(row, 0)) });
      const next = step(inputs, w, states.with(0, tf.mul(states[0], dropoutMask)), attrs);
      states = states.map((old, i) =>
        tf.add(tf.mul(next[i], taken), tf.mul(old, tf.sub(1, taken))),
      );
      outputs.push(states[0]);
    }
    return tf.concat([...outputs, ...states.slice(1)]);
  },
);

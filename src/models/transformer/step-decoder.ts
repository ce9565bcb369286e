import * as tf from '@tensorflow/tfjs-core';
import { linear } from '../../backends/ops/linear.js';
import { AttentionSpans, consecutiveSpans, type Span } from '../../backends/ops/spans.js';
import type { Layers, Memory } from './layers.js';
import { layerNames } from './names.js';

/** The hypotheses of one search step, one row each. Those of a sentence are next to each other. */
export interface Step {
  /** The last word of each; NO_WORD at the first step. */
  words: Int32Array;
  /** The row that each had in the step before. */
  parents: Int32Array;
  /** The sentences that are still open, in order. */
  sentences: { index: number; rows: number }[];
}

/** The decoder, one word at a time. It keeps the keys and values of the words so far. */
export class StepDecoder {
  private position = 0;
  /** For each layer, of shape [hypotheses, position, width]. */
  private history: Memory[] = [];

  constructor(
    private readonly layers: Layers,
    /** For each layer, the keys and values of the source. */
    private readonly contexts: Memory[],
    private readonly sources: Span[],
  ) {}

  /** The logits of each hypothesis's next word. */
  step({ words, parents, sentences }: Step): tf.Tensor {
    const { layers, position } = this;
    const runsOf = (length: number): Span[] => consecutiveSpans(words.map(() => length));
    const own = new AttentionSpans(runsOf(1), runsOf(position + 1));
    const context = new AttentionSpans(
      consecutiveSpans(sentences.map(({ rows }) => rows)),
      sentences.map(({ index }) => this.sources[index]),
    );

    const { logits, history } = tf.tidy(() => {
      const origins = tf.tensor1d(parents, 'int32');
      const extended: Memory[] = [];
      const positions = words.map(() => position);
      const states = layers.stack('decoder', layers.embed('decoder', words, positions), (x) => {
        for (const [i, layer] of layerNames(layers.options, 'decoder').entries()) {
          const remember = (input: tf.Tensor): Memory => {
            const latest = layers.memory(`${layer}_self`, input);
            const k = append(this.history[i]?.k, origins, latest.k);
            const v = append(this.history[i]?.v, origins, latest.v);
            extended.push({ k, v });
            return { k: asRows(k), v: asRows(v) };
          };
          x = layers.attend(`${layer}_self`, x, remember, own);
          x = layers.attend(`${layer}_context`, x, () => this.contexts[i], context);
          x = layers.feedForward(`${layer}_ffn`, x);
        }
        return x;
      });
      return { logits: linear(layers.output(states), { transposed: true }), history: extended };
    });
    tf.dispose(this.history);
    this.history = history.map(({ k, v }) => ({ k: tf.keep(k), v: tf.keep(v) }));
    this.position++;
    return logits;
  }

  dispose(): void {
    tf.dispose([this.history, this.contexts]);
  }
}

/** Gives each hypothesis its parent's past, followed by its own latest row. */
function append(past: tf.Tensor | undefined, parents: tf.Tensor, latest: tf.Tensor): tf.Tensor {
  const column = tf.reshape(latest, [latest.shape[0], 1, -1]);
  return past ? tf.tidy(() => tf.concat([tf.gather(past, parents), column], 1)) : column;
}

function asRows(x: tf.Tensor): tf.Tensor {
  return tf.reshape(x, [-1, x.shape[2]!]);
}

import * as tf from '@tensorflow/tfjs-core';
import { linear } from '../../backends/ops/linear.js';
import { AttentionSpans, consecutiveSpans, type Span } from '../../backends/ops/spans.js';
import type { Layers, Memory } from './layers.js';
import { layerNames } from './names.js';
import { isRecurrent } from './options.js';

/** The hypotheses of one search step, one row each. Those of a sentence are next to each other. */
export interface Step {
  /** The last word of each; NO_WORD at the first step. */
  words: Int32Array;
  /** The row that each had in the step before. */
  parents: Int32Array;
  /** The sentences that are still open, in order. */
  sentences: { index: number; rows: number }[];
}

/**
 * What one layer remembers, with a first axis of hypotheses: its keys and values, each of shape
 * [hypotheses, positions, width], or its SSRU's cells.
 */
type Past = tf.Tensor[];

/** The decoder, one word at a time. */
export class StepDecoder {
  private position = 0;
  private pasts: Past[] = [];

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
    const spans = new AttentionSpans(
      consecutiveSpans(sentences.map(({ rows }) => rows)),
      sentences.map(({ index }) => this.sources[index]),
    );

    const pasts: Past[] = [];
    const logits = tf.tidy(() => {
      const origins = tf.tensor1d(parents, 'int32');
      const positions = words.map(() => position);
      const states = layers.stack('decoder', layers.embed('decoder', words, positions), (x) => {
        for (const [i, layer] of layerNames(layers.options, 'decoder').entries()) {
          x = tf.tidy(() => {
            const inherited = this.pasts[i]?.map((tensor) => tf.gather(tensor, origins)) ?? [];
            const { output, past } = isRecurrent(layers.options)
              ? this.recur(`${layer}_rnn`, x, inherited)
              : this.attendToPast(`${layer}_self`, x, inherited, own);
            pasts.push(past.map((tensor) => tf.keep(tensor)));
            const y = layers.attend(`${layer}_context`, output, {
              spans,
              memory: () => this.contexts[i],
            });
            return layers.feedForward('decoder', `${layer}_ffn`, y);
          });
        }
        return x;
      });
      return linear(layers.output(states), { transposed: true });
    });
    tf.dispose(this.pasts);
    this.pasts = pasts;
    this.position++;
    return logits;
  }

  dispose(): void {
    tf.dispose([this.pasts, this.contexts]);
  }

  private recur(prefix: string, x: tf.Tensor, [before]: Past): { output: tf.Tensor; past: Past } {
    const { output, cells } = this.layers.recur(
      prefix,
      x,
      new Int32Array(x.shape[0]).fill(1),
      before,
    );
    return { output, past: [cells] };
  }

  private attendToPast(
    prefix: string,
    x: tf.Tensor,
    [keys, values]: Past,
    spans: AttentionSpans,
  ): { output: tf.Tensor; past: Past } {
    const { layers } = this;
    let past!: Past;
    const memory = (input: tf.Tensor): Memory => {
      // In training, keys and values come from the pre-processed input. Marian's search does that
      // only for the first word: later ones attend to all inputs as they were before.
      const isRaw = layers.options.searchesRawHistory;
      const { k, v } = layers.memory(prefix, isRaw ? x : input);
      past = [append(keys, k), append(values, v)];
      if (isRaw && this.position === 0) return layers.memory(prefix, input);
      return { k: asRows(past[0]), v: asRows(past[1]) };
    };
    const output = layers.attend(prefix, x, { spans, memory });
    return { output, past };
  }
}

function append(past: tf.Tensor | undefined, latest: tf.Tensor): tf.Tensor {
  const column = tf.reshape(latest, [latest.shape[0], 1, -1]);
  return past ? tf.concat([past, column], 1) : column;
}

function asRows(x: tf.Tensor): tf.Tensor {
  return tf.reshape(x, [-1, x.shape[2]!]);
}

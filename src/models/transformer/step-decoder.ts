import { tf } from '../../backends/tf.js';
import { extendPast } from '../../backends/ops/extend-past.js';
import type { OutputInputs } from '../../backends/ops/output.js';
import { AttentionSpans, consecutiveSpans, type Span } from '../../backends/ops/spans.js';
import { isRecurrent } from './architecture.js';
import type { Layers, Memory } from './layers.js';

/** The hypotheses of one search step, one row each. Those of a sentence are next to each other. */
export interface DecoderStep {
  /** The last word of each. The first step reads the model's start token instead. */
  words: Int32Array;
  /** The row that each had in the step before. */
  parents: Int32Array;
  /** The sentences that are still open, in order. */
  sentences: { index: number; rows: number }[];
}

/** The decoder, one word at a time. */
export interface Decoder {
  /** What the output layer needs to predict each hypothesis's next word. The caller disposes of `x`. */
  step(step: DecoderStep): OutputInputs;
  dispose(): void;
}

/** What one layer remembers of each hypothesis: the keys and values of its words, or its SSRU's cells. */
type Past = tf.Tensor[];

/** A decoder in tfjs ops, for any backend and for weights that still change. */
export class StepDecoder implements Decoder {
  private position = 0;
  private readonly pasts: Past[] = [];

  constructor(
    private readonly layers: Layers,
    /** For each layer, the keys and values of the source. */
    private readonly contexts: Memory[],
    private readonly sources: Span[],
    /** The output layer's rows for a shortlist, which this decoder owns. */
    private readonly shortlisted?: Omit<OutputInputs, 'x'>,
  ) {}

  step({ words, parents, sentences }: DecoderStep): OutputInputs {
    const { layers, position } = this;
    const runsOf = (length: number): Span[] => consecutiveSpans(words.map(() => length));
    const own = new AttentionSpans(runsOf(1), runsOf(position + 1));
    const spans = new AttentionSpans(
      consecutiveSpans(sentences.map(({ rows }) => rows)),
      sentences.map(({ index }) => this.sources[index]),
    );

    const positions = words.map(() => position);
    const ids = position > 0 ? words : words.map(() => layers.options['transformer-start-token']);
    const states = tf.tidy(() =>
      layers.stack('decoder', ids, positions, (x, layer, i) => {
        const { output, past } = isRecurrent(layers.options)
          ? this.recur(`${layer}_rnn`, x, this.pasts[i], parents)
          : this.attendToPast(`${layer}_self`, x, this.pasts[i], parents, own);
        tf.dispose(this.pasts[i]);
        this.pasts[i] = past.map((tensor) => tf.keep(tensor));
        const memory = (): Memory => this.contexts[i];
        const y = layers.attend(`${layer}_context`, output, { spans, memory });
        return [layers.feedForward('decoder', `${layer}_ffn`, y)];
      }),
    );
    this.position++;
    return { ...layers.output(states), ...this.shortlisted };
  }

  dispose(): void {
    tf.dispose([this.pasts, this.contexts, this.shortlisted]);
  }

  private recur(
    prefix: string,
    x: tf.Tensor,
    before: Past | undefined,
    parents: Int32Array,
  ): { output: tf.Tensor; past: Past } {
    const initial = before && tf.gather(before[0], tf.tensor1d(parents, 'int32'));
    const lengths = parents.map(() => 1);
    const { output, cells } = this.layers.recur(prefix, x, lengths, initial);
    return { output, past: [cells] };
  }

  private attendToPast(
    prefix: string,
    x: tf.Tensor,
    before: Past | undefined,
    parents: Int32Array,
    spans: AttentionSpans,
  ): { output: tf.Tensor; past: Past } {
    const { layers, position } = this;
    let past!: Past;
    const memory = (input: tf.Tensor): Memory => {
      // In training, keys and values come from the pre-processed input. Marian's search does that
      // only for the first word: later ones attend to all inputs as they were before.
      const isRaw = layers.options.searchesRawHistory;
      past = layers
        .memory(prefix, isRaw ? x : input)
        .map((latest, i) =>
          before ? extendPast({ past: before[i], latest }, { parents, length: position }) : latest,
        );
      return isRaw && !before ? layers.memory(prefix, input) : (past as Memory);
    };
    const output = layers.attend(prefix, x, { spans, memory });
    return { output, past };
  }
}

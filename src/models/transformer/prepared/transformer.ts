import type { HostBackend } from '../../../backends/native/host-backend.js';
import { PreparedMatrix } from '../../../backends/native/prepared/matrix.js';
import { matrixOf, preparedTensor } from '../../../backends/native/prepared/tensors.js';
import type { OutputInputs } from '../../../backends/ops/output.js';
import { AttentionSpans, consecutiveSpans, type Span } from '../../../backends/ops/spans.js';
import { tf } from '../../../backends/tf.js';
import { mapValues } from '../../../common/records.js';
import type { Sentences } from '../../../data/batch.js';
import { tensorOn } from '../../tensors.js';
import { isRecurrent, sideCount } from '../architecture.js';
import { layerNames, OUTPUT_BIAS, outputName } from '../names.js';
import type { TransformerOptions } from '../options.js';
import { positionsIn } from '../positions.js';
import type { Decoder, DecoderStep } from '../step-decoder.js';
import { Transformer } from '../transformer.js';
import { type DecoderPass, DecoderPlanner } from './decoder-planner.js';
import { History, type KeysAndValues } from './history.js';
import { Plan } from './plan.js';
import { type Dense, EncoderPlanner, type Tokens } from './planner.js';
import type { StoredWeights } from './weights.js';

type OutputLayer = Omit<OutputInputs, 'x'>;

interface Plans {
  encoder: Plan<Tokens>;
  /** For each layer of the decoder, what makes the keys and values of the source. */
  contexts: { k: Dense; v: Dense }[];
  decoder: Plan<DecoderPass>;
}

/** What one search holds, beside its history. */
interface Search {
  sources: Span[];
  contexts: KeysAndValues[];
  output: OutputLayer;
}

/**
 * A trained Transformer on the native backend. Its search calls the kernels itself, since tfjs's
 * bookkeeping would cost more than a small step's arithmetic.
 */
export class PreparedTransformer extends Transformer {
  private readonly backend = tf.backend() as HostBackend;
  /** A language model has none. */
  private readonly plans?: Plans;

  constructor(options: TransformerOptions, stored: StoredWeights) {
    const { addon } = tf.backend() as HostBackend;
    const weights = mapValues(stored, ({ shape, data, matrix }) =>
      matrix
        ? preparedTensor(new PreparedMatrix(addon, matrix), shape, data)
        : tensorOn(data, shape),
    );
    super(options, weights);
    if (sideCount(options) === 1) return;
    const { backend } = this;
    const decoder = new DecoderPlanner(options, weights, backend);
    this.plans = {
      encoder: new Plan(new EncoderPlanner(options, weights, backend).plan(), backend.arena),
      contexts: layerNames(options, 'decoder').map((layer) => ({
        k: decoder.product(`${layer}_context`, 'k'),
        v: decoder.product(`${layer}_context`, 'v'),
      })),
      decoder: new Plan(decoder.plan(), backend.arena),
    };
  }

  override startDecoding({ ids, lengths }: Sentences, shortlist?: Int32Array): Decoder {
    const { arena } = this.backend;
    const { encoder, contexts: projections, decoder } = this.plans!;
    const history = new History(arena, this.options['dim-emb'], !isRecurrent(this.options));
    const taken: Float32Array[] = [];
    const take = (length: number): Float32Array => taken[taken.push(arena.allocate(length)) - 1];
    let picked: OutputLayer | undefined;
    function dispose(): void {
      tf.dispose(picked);
      for (const memory of taken.splice(0)) arena.release(memory);
      history.dispose();
      decoder.release();
    }

    try {
      const sources = consecutiveSpans(lengths);
      const encoded = encoder.run(ids.length, {
        ids,
        positions: positionsIn(lengths, ids.length),
        ones: new Int32Array(ids.length).fill(1),
        sourceSpans: new AttentionSpans(sources, sources).packed,
      });
      const contexts = projections.map(({ k, v }) => {
        const context = { k: take(encoded.length), v: take(encoded.length) };
        k(encoded, context.k);
        v(encoded, context.v);
        return context;
      });
      const { [outputName(this.options)]: w, [OUTPUT_BIAS]: bias } = this.weights;
      picked = shortlist && this.pickWords({ w, bias }, shortlist, take);
      const output = picked ?? { w, bias };
      return { step: (step) => this.step(step, history, { sources, contexts, output }), dispose };
    } catch (error) {
      dispose();
      throw error;
    } finally {
      encoder.release();
    }
  }

  /** A copy of the output layer that has only these words. */
  private pickWords(
    { w, bias }: OutputLayer,
    words: Int32Array,
    take: (length: number) => Float32Array,
  ): OutputLayer {
    const picked = preparedTensor(matrixOf(w)!.pick(words, take), [words.length, w.shape[1]!]);
    if (!bias) return { w: picked };
    const biases = new Float32Array(words.length);
    this.backend.addon.copyRows(this.backend.floats(bias), words, biases, 1, 1, 0);
    return { w: picked, bias: tensorOn(biases, [1, words.length]) };
  }

  private step(
    { words, parents, sentences }: DecoderStep,
    history: History,
    { sources, contexts, output }: Search,
  ): OutputInputs {
    const { backend, options } = this;
    const position = history.length;
    const sourceSpans = new Int32Array(4 * sentences.length);
    let expected = 0;
    for (let i = 0, first = 0; i < sentences.length; first += sentences[i++].rows) {
      const { index, rows } = sentences[i];
      const { start, length } = sources[index];
      sourceSpans[4 * i] = first;
      sourceSpans[4 * i + 1] = rows;
      sourceSpans[4 * i + 2] = start;
      sourceSpans[4 * i + 3] = length;
      // A translation is about as long as its source. One that is longer gets room for half as much again.
      expected += rows * Math.ceil(Math.max(1.25 * length + 2 - position, position / 2));
    }
    history.advance(parents, expected);

    const filled = (value: number): Int32Array => new Int32Array(words.length).fill(value);
    const states = this.plans!.decoder.run(words.length, {
      ids: position > 0 ? words : filled(options['transformer-start-token']),
      positions: filled(position),
      ones: filled(1),
      sourceSpans,
      contexts,
      history,
    });
    const x = backend.allocate([words.length, options['dim-emb']]);
    backend.floats(x).set(states);
    return { x: tf.engine().makeTensorFromTensorInfo(x), w: output.w, bias: output.bias };
  }
}

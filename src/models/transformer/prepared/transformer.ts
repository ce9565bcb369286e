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
import { History, type KeysAndValues } from './history.js';
import { Plan } from './plan.js';
import { type DecoderPass, DecoderPlanner, type Dense, EncoderPlanner } from './planner.js';
import type { Tokens } from './planner.js';
import type { StoredWeights } from './weights.js';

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
  output: Omit<OutputInputs, 'x'>;
}

/** A trained Transformer on the native backend. Its search calls the kernels itself, since tfjs costs more than small steps do. */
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
    const picked: tf.Tensor[] = [];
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
      let output = { w: this.weights[outputName(this.options)], bias: this.weights[OUTPUT_BIAS] };
      if (shortlist) {
        output = this.outputOf(shortlist, output, take);
        picked.push(output.w, output.bias);
      }
      return { step: (step) => this.step(step, history, { sources, contexts, output }), dispose };
    } catch (error) {
      dispose();
      throw error;
    } finally {
      encoder.release();
    }
  }

  private outputOf<Output extends Search['output']>(
    words: Int32Array,
    { w, bias }: Output,
    take: (length: number) => Float32Array,
  ): Output {
    const biases = this.backend.floats(bias);
    const picked = new Float32Array(words.length);
    for (let i = 0; biases && i < words.length; i++) picked[i] = biases[words[i]];
    return {
      w: preparedTensor(matrixOf(w)!.pick(words, take), [words.length, w.shape[1]!]),
      bias: biases && tensorOn(picked, [1, words.length]),
    } as Output;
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

import { tf, tidyValues } from '../../backends/tf.js';
import { firstHeadWeights, pickedLogLoss } from '../../backends/ops/alignment.js';
import { outputLoss, tokenCosts } from '../../backends/ops/output.js';
import { AttentionSpans, consecutiveSpans } from '../../backends/ops/spans.js';
import { Random } from '../../common/random.js';
import type { Links, Sentences, TextSlice } from '../../data/batch.js';
import type { Loss, Weights } from '../model.js';
import { alignmentLayer, isRecurrent } from './architecture.js';
import { Layers } from './layers.js';
import { layerNames } from './names.js';
import type { TransformerOptions } from './options.js';
import { positionsIn } from './positions.js';
import { rDropLoss, twice } from './r-drop.js';
import { type Decoder, StepDecoder } from './step-decoder.js';

/** How well a model explains one target sentence. */
export interface SentenceScore {
  /** The negative log-probability of each token. */
  costs: number[];
  /** For each token, the attention that it pays to each source token. */
  alignment?: number[][];
}

interface Decoded {
  states: tf.Tensor;
  /** The weights of the aligning head, and where the row of each target token lies in them. */
  alignment?: { weights: tf.Tensor; rows: { start: number; length: number }[] };
}

/** Marian's Transformer, on whole sentences. */
export class Transformer {
  constructor(
    protected readonly options: TransformerOptions,
    protected readonly weights: Weights,
  ) {}

  loss(slice: TextSlice, seed: number): Loss {
    const { options } = this;
    const { target, labelWeights, links } = slice;
    const layers = new Layers(options, this.weights, new Random(seed));
    const { 'r-drop': alpha, 'label-smoothing': smoothing } = options;
    const computed = alpha > 0 ? twice(slice) : slice;
    const { states, alignment } = decode(layers, computed, links !== undefined);
    const sum =
      alpha > 0
        ? rDropLoss(layers.output(states), slice, { alpha, smoothing })
        : outputLoss(layers.output(states), { labels: target.ids, labelWeights, smoothing });
    const labels = target.ids.length;
    if (!links) return { sum, labels, count: labels };

    // As in Marian, the links count towards the logged cost's denominator, by their weight.
    const weight = options['guided-alignment-weight'];
    const count = labels + weight * links.tokens.length;
    return { sum: tf.add(sum, alignmentLoss(alignment!, links, weight)), labels, count };
  }

  score(slice: TextSlice, aligned: boolean): SentenceScore[] {
    const layers = new Layers(this.options, this.weights);
    const { ids: labels, lengths } = slice.target;
    return tidyValues(() => {
      const { states, alignment } = decode(layers, slice, aligned);
      const costs = tokenCosts(layers.output(states), { labels, smoothing: 0 }).dataSync();
      const weights = alignment?.weights.dataSync();
      const rows = alignment?.rows.map(({ start, length }) => [
        ...weights!.subarray(start, start + length),
      ]);
      return consecutiveSpans(lengths).map(({ start, length }) => ({
        costs: [...costs.subarray(start, start + length)],
        ...(rows && { alignment: rows.slice(start, start + length) }),
      }));
    });
  }

  /**
   * Encodes the source. The caller must dispose of the decoder. With a shortlist, which has target
   * ids in ascending order, row i of the decoder's output layer is that of the word `shortlist[i]`.
   */
  startDecoding(source: Sentences, shortlist?: Int32Array): Decoder {
    const layers = new Layers(this.options, this.weights);
    const contexts = tf.tidy(() => {
      const encoded = encode(layers, source);
      return layerNames(this.options, 'decoder').map((layer) =>
        layers.memory(`${layer}_context`, encoded),
      );
    });
    const shortlisted = shortlist && layers.outputRows(shortlist);
    return new StepDecoder(layers, contexts, consecutiveSpans(source.lengths), shortlisted);
  }
}

/** A target token's links share its weight equally. */
function alignmentLoss(
  { weights, rows }: NonNullable<Decoded['alignment']>,
  { tokens, sources }: Links,
  weight: number,
): tf.Tensor {
  const linksOf = new Int32Array(rows.length);
  for (const token of tokens) linksOf[token]++;
  return pickedLogLoss(
    { x: weights },
    {
      indices: tokens.map((token, i) => rows[token].start + sources[i]),
      weights: Float32Array.from(tokens, (token) => weight / linksOf[token]),
    },
  );
}

function encode(layers: Layers, { ids, lengths }: Sentences): tf.Tensor {
  const sentences = consecutiveSpans(lengths);
  const spans = new AttentionSpans(sentences, sentences);
  return layers.stack('encoder', ids, positionsIn(lengths, ids.length), (x, layer) => {
    const attended = layers.attend(`${layer}_self`, x, { spans });
    return [layers.feedForward('encoder', `${layer}_ffn`, attended)];
  });
}

function decode(layers: Layers, { source, target }: TextSlice, aligned: boolean): Decoded {
  const { options } = layers;
  const sentences = consecutiveSpans(target.lengths);
  const own = { spans: new AttentionSpans(sentences, sentences), causal: true };
  const context = source && {
    encoded: encode(layers, source),
    spans: new AttentionSpans(sentences, consecutiveSpans(source.lengths)),
  };
  let weights: tf.Tensor | undefined;

  function decoderLayer(x: tf.Tensor, layer: string, index: number): tf.Tensor[] {
    x = isRecurrent(options)
      ? layers.recur(`${layer}_rnn`, x, target.lengths).output
      : layers.attend(`${layer}_self`, x, own);
    if (context) {
      const { spans, encoded } = context;
      const heads = options['transformer-heads'];
      const aligns = aligned && index === alignmentLayer(options);
      x = layers.attend(`${layer}_context`, x, {
        spans,
        memory: () => layers.memory(`${layer}_context`, encoded, aligns),
        observe: aligns
          ? (q, k) => (weights = firstHeadWeights({ q, k }, { spans, heads }))
          : undefined,
      });
    }
    return [layers.feedForward('decoder', `${layer}_ffn`, x), ...(weights ? [weights] : [])];
  }

  // The input is the target shifted right, with the start token in front.
  const positions = positionsIn(target.lengths, target.ids.length);
  const previous = new Int32Array(target.ids.length);
  previous.set(target.ids.subarray(0, -1), 1);
  for (const { start } of sentences) previous[start] = options['transformer-start-token'];
  const states = layers.stack('decoder', previous, positions, decoderLayer);
  return { states, alignment: weights && { weights, rows: context!.spans.weightRows() } };
}

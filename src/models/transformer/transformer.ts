import * as tf from '@tensorflow/tfjs-core';
import { NO_WORD } from '../../backends/ops/embed.js';
import { outputLoss, tokenCosts } from '../../backends/ops/output.js';
import { AttentionSpans, consecutiveSpans } from '../../backends/ops/spans.js';
import { Random } from '../../common/random.js';
import type { Sentences, TextSlice } from '../../data/batch.js';
import type { Weights } from '../model.js';
import { Layers } from './layers.js';
import { layerNames } from './names.js';
import type { TransformerOptions } from './options.js';
import { positionsIn } from './positions.js';
import { StepDecoder } from './step-decoder.js';

/** Marian's Transformer, on whole sentences. */
export class Transformer {
  constructor(
    private readonly options: TransformerOptions,
    private readonly weights: Weights,
  ) {}

  loss(slice: TextSlice, seed: number): { sum: tf.Tensor; count: number } {
    const layers = new Layers(this.options, this.weights, new Random(seed));
    const labels = slice.target.ids;
    const smoothing = this.options['label-smoothing'];
    const sum = outputLoss(layers.output(decode(layers, slice)), { labels, smoothing });
    return { sum, count: labels.length };
  }

  /** The negative log-probability of each target token. */
  tokenCosts(slice: TextSlice): Float32Array {
    const layers = new Layers(this.options, this.weights);
    return tf.tidy(() => {
      const output = layers.output(decode(layers, slice));
      return tokenCosts(output, { labels: slice.target.ids, smoothing: 0 }).dataSync<'float32'>();
    });
  }

  /** Encodes the source. The caller must dispose of the decoder. */
  startDecoding(source: Sentences): StepDecoder {
    const layers = new Layers(this.options, this.weights);
    const contexts = tf.tidy(() => {
      const encoded = encode(layers, source);
      return layerNames(this.options, 'decoder').map((layer) =>
        layers.memory(`${layer}_context`, encoded),
      );
    });
    return new StepDecoder(layers, contexts, consecutiveSpans(source.lengths));
  }
}

// Each layer is tidied, so that what the backward pass does not need is free for the next.

function encode(layers: Layers, { ids, lengths }: Sentences): tf.Tensor {
  const sentences = consecutiveSpans(lengths);
  const spans = new AttentionSpans(sentences, sentences);
  const embedded = layers.embed('encoder', ids, positionsIn(lengths, ids.length));
  return layers.stack('encoder', embedded, (x) => {
    for (const layer of layerNames(layers.options, 'encoder')) {
      x = tf.tidy(() => {
        const y = layers.attendToSelf(`${layer}_self`, x, spans);
        return layers.feedForward(`${layer}_ffn`, y);
      });
    }
    return x;
  });
}

function decode(layers: Layers, { source, target }: TextSlice): tf.Tensor {
  const encoded = encode(layers, source);
  const sentences = consecutiveSpans(target.lengths);
  const own = new AttentionSpans(sentences, sentences);
  const context = new AttentionSpans(sentences, consecutiveSpans(source.lengths));
  // The input is the target shifted right, with zeros in front.
  const positions = positionsIn(target.lengths, target.ids.length);
  const previous = positions.map((position, i) => (position === 0 ? NO_WORD : target.ids[i - 1]));
  return layers.stack('decoder', layers.embed('decoder', previous, positions), (x) => {
    for (const layer of layerNames(layers.options, 'decoder')) {
      x = tf.tidy(() => {
        let y = layers.attendToSelf(`${layer}_self`, x, own, true);
        y = layers.attend(
          `${layer}_context`,
          y,
          () => layers.memory(`${layer}_context`, encoded),
          context,
        );
        return layers.feedForward(`${layer}_ffn`, y);
      });
    }
    return x;
  });
}

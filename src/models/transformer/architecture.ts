// What follows from an architecture. Device threads need this, but not the options and their libraries.
import type { Architecture } from './options.js';

export function sharesEmbeddings(options: Architecture): boolean {
  return options['tied-embeddings-src'] || options['tied-embeddings-all'];
}

/** The texts in one example, each with a vocabulary: 1 for a language model, else 2. */
export function sideCount({ type }: Pick<Architecture, 'type'>): number {
  return type === 'lm-transformer' ? 1 : 2;
}

export function isRecurrent(options: Architecture): boolean {
  return options['transformer-decoder-autoreg'] === 'rnn';
}

/** What embeddings are multiplied by before their positions are added. */
export function embeddingScale(options: Architecture): number {
  return options['transformer-unscaled-embeddings'] ? 1 : Math.sqrt(options['dim-emb']);
}

/** Counted from 0. */
export function alignmentLayer(options: Architecture): number {
  const layer = options['transformer-guided-alignment-layer'];
  return (layer === 'last' ? options['dec-depth'] : Number(layer)) - 1;
}

/** Refuses what each option's own check cannot see. */
export function checkArchitecture(options: Architecture): void {
  const { 'dim-emb': width, 'transformer-heads': heads, 'dec-depth': depth } = options;
  if (width % 2 !== 0) throw new Error(`Option "dim-emb" must be even, not ${width}`);
  if (width % heads !== 0) {
    throw new Error(`Option "transformer-heads" (${heads}) must divide "dim-emb" (${width})`);
  }
  if (isRecurrent(options) && options['dec-cell'] !== 'ssru') {
    throw new Error(
      `An rnn decoder needs "dec-cell" ssru: ${options['dec-cell']} is not supported`,
    );
  }
  if (![0, depth].includes(options['transformer-tied-layers'].length)) {
    throw new Error(
      `Option "transformer-tied-layers" needs one number for each of ${depth} layers`,
    );
  }
  if (alignmentLayer(options) >= depth) {
    throw new Error(`Option "transformer-guided-alignment-layer" is past the last layer, ${depth}`);
  }
}

/** Whether the decoder normalises before its self-attention, where Marian's search differs from its training. */
export function hasPrenormHistory(options: Architecture): boolean {
  return /[nr]/.test(options['transformer-preprocess']) && !isRecurrent(options);
}

// Marian's names for a Transformer's tensors.
import { type Architecture, sharesEmbeddings } from './options.js';

export type Stack = 'encoder' | 'decoder';

/** Of a string of steps, relative to the part that it belongs to. */
export type Place = 'before' | 'after';

export const OUTPUT_MATRIX = 'decoder_ff_logit_out_Wt';
export const OUTPUT_BIAS = 'decoder_ff_logit_out_b';

export function embeddingName(options: Architecture, stack: Stack): string {
  return sharesEmbeddings(options) ? 'Wemb' : `${stack}_Wemb`;
}

/** Of shape [words, width], like the embeddings that it may be. */
export function outputName(options: Architecture): string {
  const isTied = options['tied-embeddings'] || options['tied-embeddings-all'];
  return isTied ? embeddingName(options, 'decoder') : OUTPUT_MATRIX;
}

/** The prefix of each layer's tensors. */
export function layerNames(options: Architecture, stack: Stack): string[] {
  const depth = options[stack === 'encoder' ? 'enc-depth' : 'dec-depth'];
  const tied = stack === 'decoder' ? options['transformer-tied-layers'] : [];
  return Array.from({ length: depth }, (_, i) => `${stack}_l${tied[i] ?? i + 1}`);
}

/** A normalisation step, `n` or `r`, before or after the part that `prefix` names. */
export function normNames(
  step: string,
  prefix: string,
  place: Place,
): { scale: string; bias?: string } {
  const suffix = place === 'before' ? '_pre' : '';
  if (step === 'r') return { scale: `${prefix}_rms_scale${suffix}` };
  return { scale: `${prefix}_ln_scale${suffix}`, bias: `${prefix}_ln_bias${suffix}` };
}

// Marian's names for a Transformer's tensors.
import { sharesEmbeddings } from './architecture.js';
import type { Architecture } from './options.js';

export type Stack = 'encoder' | 'decoder';

/** Whether a string of operations, such as `dan`, is applied before or after its sublayer. */
export type BeforeOrAfter = 'before' | 'after';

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

/** A normalisation, `n` or `r`, before or after the part that `prefix` names. */
export function normNames(
  norm: string,
  prefix: string,
  when: BeforeOrAfter,
): { scale: string; bias?: string } {
  const suffix = when === 'before' ? '_pre' : '';
  if (norm === 'r') return { scale: `${prefix}_rms_scale${suffix}` };
  return { scale: `${prefix}_ln_scale${suffix}`, bias: `${prefix}_ln_bias${suffix}` };
}

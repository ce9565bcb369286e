import { choice, count, flag, list, real, text, type Values } from '../../config/option.js';

const STEPS = 'd (dropout), n (layer normalisation), r (RMS normalisation)';
const BEFORE: [RegExp, string] = [/^[dnr]*$/, `letters out of ${STEPS}`];
const AFTER: [RegExp, string] = [/^[danr]*$/, `letters out of a (add the residual), ${STEPS}`];

/** What a model file stores, because its weights mean nothing without it. */
export const architectureOptions = {
  type: choice(['transformer'], 'transformer', 'The kind of model'),
  'dim-vocabs': list(
    count(0, 'Rows of each embedding table: words past them are unknown. 0 takes all words'),
    [0, 0],
    2,
  ),
  'dim-emb': count(512, 'The width of the model', { min: 4 }),
  'enc-depth': count(1, 'Encoder layers'),
  'dec-depth': count(1, 'Decoder layers', { min: 1 }),
  'transformer-heads': count(8, 'Attention heads', { min: 1 }),
  'transformer-dim-ffn': count(2048, 'The width of the feed-forward layers', { min: 1 }),
  'transformer-ffn-activation': choice(
    ['swish', 'relu', 'gelu'],
    'swish',
    'The activation of the feed-forward layers',
  ),
  'transformer-preprocess': text('', 'Steps before each sublayer', { pattern: BEFORE }),
  'transformer-postprocess': text('dan', 'Steps after each sublayer', { pattern: AFTER }),
  'transformer-postprocess-emb': text('d', 'Steps after the embeddings', { pattern: BEFORE }),
  'transformer-postprocess-top': text('', 'Steps after the last layer', { pattern: AFTER }),
  'tied-embeddings': flag(false, 'The output layer uses the target embeddings'),
  'tied-embeddings-src': flag(false, 'Source and target share their embeddings'),
  'tied-embeddings-all': flag(false, 'Source, target and output layer share their embeddings'),
};

const share = (help: string) => real(0, help, { below: 1 });

/** What matters only in training. */
export const regularizationOptions = {
  'transformer-dropout': share('The rate of each d step'),
  'label-smoothing': share('The share of each label that is spread over the vocabulary'),
  'weight-init': choice(
    ['small', 'marian'],
    'small',
    "The range of initial weights: small ones learn faster than Marian's",
  ),
};

export type Architecture = Values<typeof architectureOptions>;
export type TransformerOptions = Architecture & Values<typeof regularizationOptions>;

export function sharesEmbeddings(options: Architecture): boolean {
  return options['tied-embeddings-src'] || options['tied-embeddings-all'];
}

/** Refuses what each option's own check cannot see. `dim-vocabs` must be settled. */
export function checkArchitecture(options: Architecture): void {
  const { 'dim-emb': width, 'transformer-heads': heads, 'dim-vocabs': sizes } = options;
  if (width % 2 !== 0) throw new Error(`Option "dim-emb" must be even, not ${width}`);
  if (width % heads !== 0) {
    throw new Error(`Option "transformer-heads" (${heads}) must divide "dim-emb" (${width})`);
  }
  if (sharesEmbeddings(options) && sizes[0] !== sizes.at(-1)) {
    throw new Error(
      `Tied source and target embeddings need vocabularies of one size, not ${sizes.join(' and ')}. ` +
        'Give the same vocabulary file twice',
    );
  }
}

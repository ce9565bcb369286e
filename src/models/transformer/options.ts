import { LIMITS } from '../../common/limits.js';
import { choice, count, flag, list, real, text, type Values } from '../../config/option.js';

const STEPS = 'd (dropout), n (layer normalisation), r (RMS normalisation)';
const stepsOf = (letters: string, meanings: string): [RegExp, string] => [
  new RegExp(`^[${letters}]{0,${LIMITS.steps}}$`),
  `up to ${LIMITS.steps} letters out of ${meanings}`,
];
const BEFORE = stepsOf('dnr', STEPS);
const AFTER = stepsOf('dahnr', `a (add the residual), h (highway), ${STEPS}`);

/** What a model file stores, because its weights mean nothing without it. */
export const architectureOptions = {
  type: choice(
    ['transformer', 'lm-transformer'],
    'transformer',
    'A translation or language model',
    {
      otherwise: 'RNNs and other kinds of model are not supported',
    },
  ),
  'dim-vocabs': list(
    count(0, 'Rows of each embedding table: words past them are unknown. 0 takes all words', {
      max: LIMITS.vocabularyEntries,
    }),
    [0, 0],
    2,
  ),
  'dim-emb': count(512, 'The width of the model', { min: 4, max: LIMITS.modelWidth }),
  'enc-depth': count(1, 'Encoder layers', { max: LIMITS.layers }),
  'dec-depth': count(1, 'Decoder layers', { min: 1, max: LIMITS.layers }),
  'transformer-heads': count(8, 'Attention heads', { min: 1 }),
  'transformer-no-projection': flag(false, 'Leave out the matrix after each attention'),
  'transformer-dim-ffn': count(2048, 'The width of the feed-forward layers', {
    min: 1,
    max: LIMITS.feedForwardWidth,
  }),
  'transformer-ffn-depth': count(2, 'Matrices in each feed-forward block', {
    min: 1,
    max: LIMITS.feedForwardDepth,
  }),
  'transformer-decoder-dim-ffn': count(0, "The decoder's own transformer-dim-ffn, unless 0", {
    max: LIMITS.feedForwardWidth,
  }),
  'transformer-decoder-ffn-depth': count(0, "The decoder's own transformer-ffn-depth, unless 0", {
    max: LIMITS.feedForwardDepth,
  }),
  'transformer-ffn-activation': choice(
    ['swish', 'relu', 'gelu'],
    'swish',
    'The activation of the feed-forward layers',
  ),
  'transformer-preprocess': text('', 'Steps before each sublayer', { pattern: BEFORE }),
  'transformer-postprocess': text('dan', 'Steps after each sublayer', { pattern: AFTER }),
  'transformer-postprocess-emb': text('d', 'Steps after the embeddings', { pattern: BEFORE }),
  'transformer-postprocess-top': text('', 'Steps after the last layer', { pattern: AFTER }),
  'transformer-decoder-autoreg': choice(
    ['self-attention', 'rnn'],
    'self-attention',
    'How the decoder sees its own past. rnn needs dec-cell ssru',
    { otherwise: 'For a fast decoder use rnn, with dec-cell ssru' },
  ),
  'dec-cell': text('gru', 'The cell of an rnn decoder, which must be ssru'),
  'transformer-rnn-projection': flag(false, 'Add a matrix after each SSRU'),
  'layer-normalization': flag(false, 'Normalise the two inputs of each SSRU'),
  'transformer-tied-layers': list(
    count(1, 'For each decoder layer, the layer whose weights it uses'),
  ),
  'transformer-guided-alignment-layer': text(
    'last',
    'The decoder layer whose first head gives alignments',
    { pattern: [/^(last|[1-9]\d*)$/, 'last, or the number of a layer'] },
  ),
  'transformer-disable-position-embeddings': flag(
    false,
    'Use embeddings as they are, with no positions',
  ),
  'tied-embeddings': flag(false, 'The output layer uses the target embeddings'),
  'tied-embeddings-src': flag(false, 'Source and target share their embeddings'),
  'tied-embeddings-all': flag(false, 'Source, target and output layer share their embeddings'),
  'output-omit-bias': flag(false, 'Leave out the bias of the output layer'),
  'right-left': flag(false, 'Read and write sentences from right to left'),
};

const share = (help: string) => real(0, help, { below: 1 });

/** What matters only in training. */
export const regularizationOptions = {
  'transformer-dropout': share('The rate of each d step'),
  'transformer-dropout-attention': share('The dropout of attention weights'),
  'transformer-dropout-ffn': share('The dropout inside feed-forward blocks'),
  'dropout-rnn': share("The dropout of an SSRU's input"),
  'dropout-src': share('The share of source words whose embedding is dropped'),
  'dropout-trg': share('The share of target words whose embedding is dropped'),
  'label-smoothing': share('The share of each label that is spread over the vocabulary'),
  'guided-alignment-weight': real(0.1, 'The weight of the alignment loss'),
  'embedding-fix-src': flag(false, 'Do not train the source embeddings, nor what is tied to them'),
  'embedding-fix-trg': flag(false, 'Do not train the target embeddings, nor what is tied to them'),
  'weight-init': choice(
    ['small', 'marian'],
    'small',
    "The range of initial weights: small ones learn faster than Marian's",
    { own: true },
  ),
  'transformer-depth-scaling': flag(
    false,
    'Divide the initial weights of layer n by the root of n',
  ),
};

export type Architecture = Values<typeof architectureOptions>;
export type TransformerOptions = Architecture &
  Values<typeof regularizationOptions> & {
    /** Search as Marian does, which differs from training: see StepDecoder. */
    searchesRawHistory?: boolean;
  };

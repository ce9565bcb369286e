import { LIMITS } from '../../common/limits.js';
import { filterKeys } from '../../common/records.js';
import { type Circumstances, type IdleRule, idleWhen } from '../../config/idle.js';
import { choice, count, flag, list, real, text, type Values } from '../../config/option.js';
import { defaultsOf, pickOptions, type Raw } from '../../config/resolve.js';
import { isSpm, noAlignments } from '../../data/options.js';
import { resumed } from '../options.js';

interface Run extends TransformerOptions, Circumstances {
  vocabs: string[];
  /** `dim-vocabs` as it was given. Only `idleVocabularyOptions` tells. */
  askedRows?: number[];
}
type Rule = IdleRule<Run>;

const noSsru: Rule = (run) =>
  run['transformer-decoder-autoreg'] !== 'rnn' && 'only an SSRU decoder reads it';
const noEncoder: Rule = (run) => run.type === 'lm-transformer' && 'a language model has no encoder';
const allPretrained: Rule = (run) => run.isAllPretrained && 'the pretrained model has every tensor';
const noDropoutStep: Rule = (run) =>
  (['preprocess', 'postprocess', 'postprocess-emb', 'postprocess-top'] as const).every(
    (place) => !run[`transformer-${place}`].includes('d'),
  ) && 'the model has no d step';
const noDropout: Rule = (run) =>
  Object.entries(dropoutOptions).every(
    ([name, { idle = [] }]) =>
      run[name as keyof typeof dropoutOptions] === 0 || idle.some((rule) => rule(run as never)),
  ) && 'without dropout, both predictions are the same';
const noHiddenLayer: Rule = (run) =>
  (run['transformer-decoder-ffn-depth'] || run['transformer-ffn-depth']) === 1 &&
  (noEncoder(run) || run['transformer-ffn-depth'] === 1) &&
  'each feed-forward block is one matrix';
const sizedBySpm: Rule = ({ vocabs, askedRows, 'dim-vocabs': rows }) => {
  const spm = vocabs.find((path, i) => isSpm(path) && askedRows?.[i] && askedRows[i] !== rows[i]);
  return spm && `${spm} has a size of its own`;
};

const STEPS = 'd (dropout), n (layer normalisation), r (RMS normalisation)';
const stepsOf = (letters: string, meanings: string): [RegExp, string] => [
  new RegExp(`^[${letters}]{0,${LIMITS.steps}}$`),
  `up to ${LIMITS.steps} letters out of ${meanings}`,
];
const BEFORE = stepsOf('dnr', STEPS);
const AFTER = stepsOf('dahnr', `a (add the residual), h (highway), ${STEPS}`);

/** Where other programs' arithmetic differs from Marian's. A model that does not state one has its default. */
export const ownArchitectureOptions = {
  'transformer-positions': choice(
    ['marian', 'huggingface'],
    'marian',
    'Whose sinusoids mark the positions. Their frequencies differ slightly',
    { own: true },
  ),
  'transformer-norm-epsilon': real(
    1e-6,
    "What normalisation adds to the variance. Hugging Face's models have 0.00001",
    { min: 1e-12, max: 1, own: true },
  ),
  'transformer-unscaled-embeddings': flag(false, 'Do not multiply embeddings by sqrt(dim-emb)', {
    own: true,
  }),
  'transformer-start-token': count(
    -1,
    "The id of the target token that is the decoder's first input. -1 starts from zeros",
    { min: -1, max: LIMITS.vocabularyEntries, own: true },
  ),
};

/** No change of the weights makes up for other values of these, but other values in use lie close. */
export const MARIANS_NUMBERS = {
  'transformer-positions': ownArchitectureOptions['transformer-positions'].default,
  'transformer-norm-epsilon': ownArchitectureOptions['transformer-norm-epsilon'].default,
};

/** What a model file stores, because its weights mean nothing without it. */
export const architectureOptions = {
  type: choice(
    ['transformer', 'lm-transformer'],
    'transformer',
    'A translation model (transformer), or a language model, which has only a decoder (lm-transformer)',
    { otherwise: 'RNNs and other kinds of model are not supported' },
  ),
  'dim-vocabs': list(
    count(
      0,
      'The sizes of the source and target vocabularies. Words past that size count as unknown. 0 takes all words, or 32000 pieces for a new .spm',
      { max: LIMITS.vocabularyEntries, idle: [sizedBySpm] },
    ),
    [0, 0],
    2,
  ),
  'dim-emb': count(512, 'The width of embeddings and layers', { min: 4, max: LIMITS.modelWidth }),
  'enc-depth': count(1, 'Encoder layers. 6 is usual', { max: LIMITS.layers, idle: [noEncoder] }),
  'dec-depth': count(1, 'Decoder layers. 6 is usual', { min: 1, max: LIMITS.layers }),
  'transformer-heads': count(8, 'Attention heads. Their number must divide dim-emb', { min: 1 }),
  'transformer-no-projection': flag(false, 'Leave out the output matrix of each attention'),
  'transformer-dim-ffn': count(2048, 'The inner width of feed-forward blocks, often 4 × dim-emb', {
    min: 1,
    max: LIMITS.feedForwardWidth,
    idle: [noHiddenLayer],
  }),
  'transformer-ffn-depth': count(2, 'Matrices in each feed-forward block', {
    min: 1,
    max: LIMITS.feedForwardDepth,
  }),
  'transformer-decoder-dim-ffn': count(0, "The decoder's own transformer-dim-ffn, unless 0", {
    max: LIMITS.feedForwardWidth,
    idle: [noHiddenLayer],
  }),
  'transformer-decoder-ffn-depth': count(0, "The decoder's own transformer-ffn-depth, unless 0", {
    max: LIMITS.feedForwardDepth,
  }),
  'transformer-ffn-activation': choice(
    ['swish', 'relu', 'gelu'],
    'swish',
    'The activation function inside feed-forward blocks',
    { idle: [noHiddenLayer] },
  ),
  'transformer-preprocess': text('', 'What is applied before each sublayer', { pattern: BEFORE }),
  'transformer-postprocess': text('dan', 'What is applied after each sublayer', { pattern: AFTER }),
  'transformer-postprocess-emb': text('d', 'What is applied to embeddings', { pattern: BEFORE }),
  'transformer-postprocess-top': text('', 'What is applied after all layers', { pattern: AFTER }),
  'transformer-decoder-autoreg': choice(
    ['self-attention', 'rnn'],
    'self-attention',
    'How the decoder sees the words that it has written. rnn uses a small recurrent unit (SSRU), which translates faster, and needs dec-cell ssru',
    { otherwise: 'For a fast decoder use rnn, with dec-cell ssru' },
  ),
  ...idleWhen(noSsru, {
    'dec-cell': text('gru', 'The recurrent unit of an rnn decoder. Only ssru is supported'),
    'transformer-rnn-projection': flag(false, 'Add an output matrix to each SSRU'),
    'layer-normalization': flag(false, 'Apply layer normalisation inside each SSRU'),
  }),
  'transformer-tied-layers': list(
    count(
      1,
      'For each decoder layer, the layer whose weights it uses. 1 1 2 2 shares them in pairs',
    ),
  ),
  'transformer-guided-alignment-layer': text(
    'last',
    'The decoder layer whose first attention head gives word alignments: last, or its number, from 1',
    { pattern: [/^(last|[1-9]\d*)$/, 'last, or the number of a layer'], idle: [noEncoder] },
  ),
  'transformer-disable-position-embeddings': flag(false, 'Add no positions to the embeddings'),
  'tied-embeddings': flag(false, 'Use one matrix for the target embeddings and the output layer'),
  'tied-embeddings-src': flag(false, 'Use one matrix for the source and target embeddings'),
  'tied-embeddings-all': flag(false, 'Use one matrix for both embeddings and the output layer'),
  'output-omit-bias': flag(false, 'Leave out the bias of the output layer'),
  'right-left': flag(false, 'Reverse the tokens of each sentence, so that its end comes first'),
  ...ownArchitectureOptions,
};

/** The architecture among `options` as files state it: without those of graphgroup's own options that are at their defaults. */
export function statedArchitecture(options: Architecture): Partial<Architecture> {
  const implied: Raw = defaultsOf(ownArchitectureOptions);
  const all: Raw = pickOptions(architectureOptions, options);
  return filterKeys(all, (name) => all[name] !== implied[name]);
}

const share = (help: string, ...idle: Rule[]) => real(0, help, { below: 1, idle });

const dropoutOptions = {
  'transformer-dropout': share('The dropout rate between sublayers, often 0.1', noDropoutStep),
  'transformer-dropout-attention': share('The dropout rate of attention weights'),
  'transformer-dropout-ffn': share('The dropout rate inside feed-forward blocks', noHiddenLayer),
  'dropout-rnn': share("The dropout rate of each SSRU's input", noSsru),
  'dropout-src': share('The share of source tokens whose whole embedding is dropped', noEncoder),
  'dropout-trg': share('The share of target tokens whose whole embedding is dropped'),
};

/** What matters only in training. */
export const regularizationOptions = {
  ...dropoutOptions,
  'label-smoothing': share('The share of each label that is spread over all words, often 0.1'),
  'r-drop': real(
    0,
    'Compute each sentence twice, with different dropout, and add this weight of the divergence between the two predictions to the loss. It doubles the work of an update. 0 turns it off',
    { own: true, idle: [noDropout] },
  ),
  'guided-alignment-weight': real(0.1, "The alignment loss's weight", { idle: [noAlignments] }),
  'embedding-fix-src': flag(false, 'Do not train the source embeddings, nor what is tied to them', {
    idle: [noEncoder],
  }),
  'embedding-fix-trg': flag(false, 'Do not train the target embeddings, nor what is tied to them'),
  'weight-init': choice(
    ['small', 'marian'],
    'small',
    "How the weights start. small is narrower than Marian's, starts the output bias from the words' frequencies, and learns faster",
    { own: true, idle: [resumed, allPretrained] },
  ),
  'transformer-depth-scaling': flag(false, 'Divide the initial weights of layer n by sqrt(n)', {
    idle: [resumed, allPretrained],
  }),
};

export type Architecture = Values<typeof architectureOptions>;
export type TransformerOptions = Architecture &
  Values<typeof regularizationOptions> & {
    /** Search as Marian does, which differs from training: see StepDecoder. */
    searchesRawHistory?: boolean;
  };

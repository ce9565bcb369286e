import { deviceOptions } from '../backends/options.js';
import { choice, count, flag, list, path, real, text, type Values } from '../config/option.js';
import { configOptions } from '../config/resolve.js';
import { batchingOptions, formatOptions } from '../data/options.js';
import { COST_TYPES } from '../models/cost.js';
import { fittingOptions } from '../models/options.js';
import { architectureOptions } from '../models/transformer/options.js';
import { fromDecoderConfig } from './decoder-config.js';

export const searchOptions = {
  'beam-size': count(12, 'Hypotheses kept at each step. 1 is greedy search', {
    alias: 'b',
    min: 1,
    max: 1000,
  }),
  normalize: real(0, 'Rank hypotheses by score / length to this power', {
    alias: 'n',
    implicit: 1,
  }),
  'word-penalty': real(0, 'Subtract this from a score for each word', { min: -Infinity }),
  'max-length-factor': real(3, 'Stop at this many times the length of the source', { max: 100 }),
  'allow-unk': flag(false, 'Allow <unk> in translations'),
};

export type SearchOptions = Values<typeof searchOptions>;

export const lineOptions = {
  ...formatOptions,
  'max-length': count(1000, 'A longer line, its end marker counted, gets no result', { min: 2 }),
  'max-length-crop': flag(false, 'Cut longer lines to max-length instead'),
  'word-scores': flag(false, 'Add the log-probability of each token'),
  alignment: text(
    '',
    'Add alignments: soft, hard, or the links whose attention is above a threshold',
    {
      implicit: '1',
      pattern: [
        /^(|soft|hard|1(\.0*)?|0?\.0*[1-9]\d*)$/,
        'soft, hard, or a threshold above 0 and up to 1',
      ],
    },
  ),
};

export const loadingOptions = {
  vocabs: list(path('', 'The vocabularies: source and target', { alias: 'v' })),
  'ignore-model-config': flag(false, 'Take the architecture from the options, not from the model'),
  ...fittingOptions,
  ...deviceOptions,
};

export const prenormOptions = {
  'prenorm-search': choice(
    ['auto', 'exact', 'marian'],
    'auto',
    "Search a pre-norm model as it was trained, or as Marian does. auto is marian for Marian's files",
    { own: true },
  ),
};

export const translationOptions = {
  ...configOptions,
  models: list(path('', 'The model, or the models of an ensemble', { alias: 'm' })),
  weights: list(real(1, 'The weight of each model of an ensemble', { min: -Infinity })),
  input: list(path('', 'The text to translate', { alias: 'i' }), ['stdin']),
  'n-best': flag(false, 'Print all hypotheses of the beam, with their scores'),
  'allow-special': flag(false, 'Allow control characters, such as a line feed, in translations'),
  'no-spm-encode': flag(false, 'The input is SentencePiece pieces already'),
  'no-spm-decode': flag(false, 'Leave translations as SentencePiece pieces'),
  ...lineOptions,
  ...searchOptions,
  ...prenormOptions,
  ...batchingOptions(64),
  ...loadingOptions,
  ...architectureOptions,
};

export const scoringOptions = {
  ...configOptions,
  model: path('model.npz', 'The model', {
    alias: 'm',
    adapt: (config, flags) => fromDecoderConfig(config, flags, Object.keys(searchOptions)),
  }),
  'train-sets': list(
    path('', 'The text to score: a source file and a target file', { alias: 't' }),
  ),
  normalize: flag(false, 'Divide each score by the length of its target', { alias: 'n' }),
  summary: choice(['', ...COST_TYPES], '', 'Print one cost for the whole text instead', {
    implicit: 'cross-entropy',
  }),
  'n-best': flag(
    false,
    'The target file is an n-best list, which is printed with one more feature',
  ),
  'n-best-feature': text('Score', 'The name of that feature'),
  'no-spm-encode': flag(false, 'Source and target are SentencePiece pieces already', { own: true }),
  ...lineOptions,
  ...batchingOptions(64),
  ...loadingOptions,
  ...architectureOptions,
};

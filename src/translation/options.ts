import { deviceOptions, gemmOptions } from '../backends/options.js';
import { type IdleRule, idleWhen } from '../config/idle.js';
import { choice, count, flag, list, path, real, text, type Values } from '../config/option.js';
import { configOptions } from '../config/resolve.js';
import { batchingOptions, formatOptions, languageOptions, tagOptions } from '../data/options.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { COST_TYPES } from '../models/cost.js';
import { fittingOptions } from '../models/options.js';
import { hasPrenormHistory } from '../models/transformer/architecture.js';
import { type Architecture, architectureOptions } from '../models/transformer/options.js';
import { shortlistOptions } from '../shortlist/options.js';
import { fromDecoderConfig } from './decoder-config.js';
import { samplingOptions } from './sampling.js';

interface Translation extends Values<typeof ownTranslationOptions> {
  architecture: Architecture;
  vocabularies: Vocabulary[];
}
interface Scoring extends Values<typeof ownScoringOptions> {
  vocabularies: Vocabulary[];
}
type Rule = IdleRule<Translation>;

// Training shares the options of the search, but has no n-best and no such rule.
const greedy: Rule = (run) =>
  run['beam-size'] === 1 && run['n-best'] === false && 'beam-size 1 leaves no hypotheses to rank';
const noSourceSpm: Rule = ({ vocabularies }) =>
  !vocabularies[0].isRaw && 'the source vocabulary is no .spm';
const noTargetSpm: Rule = ({ vocabularies }) =>
  !vocabularies[1]?.isRaw && 'the target vocabulary is no .spm';
const noSpecial: Rule = ({ vocabularies }) =>
  vocabularies[1]?.special.length === 0 && 'the target vocabulary has no control characters';
const noPrenorm: Rule = ({ models, architecture }) =>
  models.length === 1 &&
  !hasPrenormHistory(architecture) &&
  'the decoder has no pre-norm self-attention';
const summarizes: IdleRule<Scoring> = (run) => run.summary && 'summary prints no sentences';
const noSpm: IdleRule<Scoring> = ({ vocabularies }) =>
  !vocabularies.some(({ isRaw }) => isRaw) && 'no vocabulary is a .spm';
const noList: IdleRule<Scoring> = (run) => !run['n-best'] && 'only n-best reads it';
const noTabs: IdleRule<Scoring> = (run) =>
  run['n-best'] && 'an n-best list has no fields between tabs';

export const searchOptions = {
  'beam-size': count(
    12,
    'How many partial translations (hypotheses) the search keeps at each step. 1 is greedy search, the fastest. 4 to 6 is usual',
    { alias: 'b', min: 1, max: 1000 },
  ),
  normalize: real(
    0,
    'Rank hypotheses by log-probability / length to this power. Higher values favour longer translations. 0 turns it off, and 0.6 to 1 is usual',
    { alias: 'n', implicit: 1, idle: [greedy] },
  ),
  'word-penalty': real(0, 'Subtract this per token from a score. Below 0 favours longer output', {
    min: -Infinity,
    idle: [greedy],
  }),
  'max-length-factor': real(3, 'End a translation at this many times the source length', {
    max: 100,
  }),
  'allow-unk': flag(false, 'Allow the token for unknown words, <unk>, in translations'),
};

export type SearchOptions = Values<typeof searchOptions>;

/** Those that a model brings with it, and that training saves beside it. */
export const companionOptions = { ...searchOptions, ...tagOptions };

export const lineOptions = {
  ...formatOptions,
  'max-length': count(1000, 'A line with more tokens, counting </s>, gets no result', { min: 2 }),
  'max-length-crop': flag(false, 'Cut a longer line to max-length tokens, and give it a result'),
  'word-scores': flag(false, 'Also print the log-probability of each target token'),
  alignment: text(
    '',
    'Also print which source tokens each target token attends to: all attention weights (soft), the strongest link (hard), or the links above a threshold such as 0.2',
    {
      implicit: '1',
      pattern: [
        /^(|soft|hard|1(\.0*)?|0?\.0*[1-9]\d*)$/,
        'soft, hard, or a threshold above 0 and up to 1',
      ],
    },
  ),
};

export const readingOptions = {
  vocabs: list(
    path(
      '',
      'The source and target vocabularies. Otherwise those that came with the model, whose search options then count as the defaults',
      { alias: 'v' },
    ),
  ),
  'ignore-model-config': flag(false, 'Take the architecture from options, not the model file'),
  ...fittingOptions,
  ...tagOptions,
};

export const loadingOptions = { ...readingOptions, ...deviceOptions, ...gemmOptions };

export const prenormOptions = {
  'prenorm-search': choice(
    ['auto', 'exact', 'marian'],
    'auto',
    "For a model that normalises before each sublayer, Marian's search computes something other than its training. exact follows training, and marian gives Marian's output. auto is marian for files that Marian wrote",
    { own: true, idle: [noPrenorm] },
  ),
};

/** All but the architecture, which the model's file decides. */
export const ownTranslationOptions = {
  ...configOptions,
  models: list(
    path('', 'The model: a file, or a folder as it was published. Several are an ensemble', {
      alias: 'm',
    }),
  ),
  weights: list(
    real(1, 'How much each of the models counts. Otherwise 1 each', { min: -Infinity }),
  ),
  input: list(path('', 'The text to translate, a sentence a line', { alias: 'i' }), ['stdin']),
  'n-best': flag(false, 'Print all beam-size translations of each line, with their scores'),
  'split-sentences': flag(
    false,
    'Translate each sentence of a line by itself, and join the translations. It needs a SentencePiece model',
    { own: true },
  ),
  'allow-special': flag(false, 'Allow control characters, such as a line feed, in translations', {
    idle: [noSpecial],
  }),
  'no-spm-encode': flag(false, 'The input is SentencePiece pieces already', {
    idle: [noSourceSpm],
  }),
  'no-spm-decode': flag(false, 'Print SentencePiece pieces, not text', { idle: [noTargetSpm] }),
  ...lineOptions,
  ...searchOptions,
  ...shortlistOptions,
  ...samplingOptions,
  'force-decode': flag(
    false,
    'Begin each translation with a given prefix: the line of a second input file, or what follows a tab in standard input or with tsv',
  ),
  ...prenormOptions,
  ...batchingOptions,
  ...loadingOptions,
};

/** Those that each call of a Translator may set. */
export const detailOptions = {
  'n-best': ownTranslationOptions['n-best'],
  alignment: lineOptions.alignment,
};

export const ownScoringOptions = {
  ...configOptions,
  model: path('model.npz', 'The model: a file, or a folder as it was published', {
    alias: 'm',
    adapt: (config, flags) => fromDecoderConfig(config, flags, Object.keys(searchOptions)),
  }),
  'train-sets': list(
    path('', 'The text to score: a source and a target file, or a .tmx', { alias: 't' }),
  ),
  ...languageOptions,
  normalize: flag(false, 'Divide each score by the number of its target tokens', {
    alias: 'n',
    idle: [summarizes],
  }),
  summary: choice(['', ...COST_TYPES], '', "Print only the whole text's cost, of this cost-type", {
    implicit: 'cross-entropy',
  }),
  'n-best': flag(false, 'The target file is an n-best list. Print it with this score added'),
  'n-best-feature': text('Score', 'The name that n-best gives the score', {
    idle: [summarizes, noList],
  }),
  'no-spm-encode': flag(false, 'The text is SentencePiece pieces', { own: true, idle: [noSpm] }),
  ...lineOptions,
  ...idleWhen(noTabs, { tsv: lineOptions.tsv }),
  ...batchingOptions,
  ...loadingOptions,
};

export const translationOptions = { ...ownTranslationOptions, ...architectureOptions };
export const scoringOptions = { ...ownScoringOptions, ...architectureOptions };

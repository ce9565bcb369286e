import { filterKeys } from '../common/records.js';
import { type IdleRule, noEffectNotes } from '../config/idle.js';
import { type AdaptedConfig, count, list, path } from '../config/option.js';
import { configOptions, type Raw } from '../config/resolve.js';
import { corpusOptions, creationOptions, formatOptions, languageOptions } from '../data/options.js';
import { unsupportedInTraining, unsupportedInTranslation } from '../marian/unsupported.js';
import { architectureOptions } from '../models/transformer/options.js';
import { DEFAULT_BEST, DEFAULT_FIRST } from '../shortlist/options.js';
import { trainingSections } from '../training/options/all.js';
import { ownTranslationOptions, readingOptions } from '../translation/options.js';

export const isBinaryName = (file: string): boolean => /\.bin(\.gz)?$/.test(file);

const isText: IdleRule<{ output: string }> = ({ output }) =>
  !isBinaryName(output) && 'only a .bin stores it. For a text file, give it to --shortlist';

/** Lets the command take the corpus and vocabularies from a config for train, or the model from one for translate. */
function fromOtherConfig(config: Raw): AdaptedConfig {
  const others = [...Object.values(trainingSections), ownTranslationOptions];
  const isOfOthers = (name: string): boolean =>
    ['valid-log', 'sigterm'].includes(name) ||
    [...others, unsupportedInTraining, unsupportedInTranslation].some((each) =>
      Object.hasOwn(each, name),
    );
  const isIdle = (name: string): boolean =>
    name === 'output'
      ? 'models' in config && !('train-sets' in config)
      : isOfOthers(name) && !Object.hasOwn(shortlistMakingOptions, name);
  const reason = 'only train or translate reads it';
  const idle = Object.keys(config).filter(isIdle);
  return {
    config: filterKeys(config, (name) => !idle.includes(name)),
    notes: noEffectNotes(idle.map((name) => ({ name, reason }))),
  };
}

export const shortlistMakingOptions = {
  ...configOptions,
  'train-sets': corpusOptions['train-sets'],
  ...formatOptions,
  ...languageOptions,
  models: list(
    path('', 'A model whose vocabularies to use: a file, or a folder as it was published', {
      alias: 'm',
      adapt: fromOtherConfig,
    }),
    [],
    1,
  ),
  ...readingOptions,
  vocabs: {
    ...readingOptions.vocabs,
    help: 'The source and target vocabularies. Otherwise those that came with the model',
  },
  'dim-vocabs': architectureOptions['dim-vocabs'],
  output: path(
    '',
    'The shortlist to write: binary if the name ends in .bin, and otherwise text. With .gz at the end it is gzipped',
    { alias: 'o' },
  ),
  alignments: path(
    '',
    'The word alignments to write for guided-alignment, a line for each line of the corpus',
    { own: true },
  ),
  first: count(DEFAULT_FIRST, 'For a .bin: the target ids below this are always candidates', {
    own: true,
    idle: [isText],
  }),
  best: count(DEFAULT_BEST, 'For a .bin: how many translations each source token keeps', {
    own: true,
    idle: [isText],
  }),
  iterations: count(5, 'Passes over the corpus that train the aligner', {
    own: true,
    min: 1,
    max: 100,
  }),
  'max-token-pairs': count(
    10_000_000,
    'How many pairs of a source and a target token the aligner holds. Past that it drops the least likely. Each takes about 120 bytes',
    { own: true, min: 1000, max: 40_000_000 },
  ),
  tempdir: creationOptions.tempdir,
};

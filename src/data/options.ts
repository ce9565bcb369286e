import { type IdleRule, idleWhen } from '../config/idle.js';
import { choice, count, flag, list, path, real, text, type Values } from '../config/option.js';
import { isStandardInput } from '../io/text-file.js';

interface Run extends CorpusOptions {
  'mini-batch-fit'?: boolean;
  /** The vocabularies that the run has made. Only `idleVocabularyOptions` tells. */
  created?: string[];
}
type Rule = IdleRule<Run>;

/** Whether a vocabulary has a SentencePiece model, and so takes raw text. */
export const isSpm = (vocabulary = ''): boolean => /\.(spm|subwords)$/.test(vocabulary);

export const isTmx = (file: string): boolean => /\.tmx(\.gz)?$/i.test(file);

export const noSpm: IdleRule<{ vocabs: string[] }> = ({ vocabs }) =>
  !vocabs.some(isSpm) && 'no vocabulary is a .spm';
const noSpmTrained: Rule = ({ created }) => created && !created.some(isSpm) && 'no .spm is trained';
const fitted: Rule = (run) => run['mini-batch-fit'] && 'mini-batch-fit sizes the batches';
const shuffled: Rule = ({ shuffle }) => shuffle !== 'none' && `shuffle is ${shuffle}`;
const streamed: Rule = ({ shuffle, 'train-sets': sets }) =>
  (sets.length === 0 || sets.some(isStandardInput)) &&
  shuffle !== 'data' &&
  'standard input is trained on as it arrives';
const noShare: Rule = (run) => run['general-share'] === 0 && 'general-share is 0';
const noGeneral: Rule = (run) => run['general-sets'].length === 0 && 'there are no general-sets';
const noWeights: Rule = (run) =>
  !run['data-weighting'] && !run['input-types'].includes('weight') && 'there is no data-weighting';
export const noAlignments: Rule = (run) =>
  ['', 'none'].includes(run['guided-alignment']) &&
  !run['input-types'].includes('alignment') &&
  'there is no guided-alignment';

export const batchingOptions = {
  'mini-batch': count(64, 'Sentences in a batch', { min: 1 }),
  'mini-batch-words': count(0, 'Unless 0, end a batch once it has more source tokens than this', {
    idle: [fitted],
  }),
  'maxi-batch': count(
    100,
    'Read this many times mini-batch sentences at once and sort them, so that the sentences of a batch have similar lengths',
    { min: 1 },
  ),
};

export const formatOptions = {
  tsv: flag(false, 'The text is one file, with tabs between source, target and any other fields'),
  'input-types': list(
    choice(
      ['sequence', 'alignment', 'weight'],
      'sequence',
      'What each TSV field holds, in order. sequence is text',
    ),
  ),
};

const noTmx: IdleRule<Record<string, unknown>> = (run) =>
  !Object.entries(run).some(
    ([name, paths]) => name.endsWith('-sets') && (paths as string[]).some(isTmx),
  ) && 'no file is a .tmx';

export const tagOptions = {
  'language-tag': text(
    '',
    'For a model with several target languages, the one to write, such as deu. Each line without a tag then begins with >>deu<<',
    { own: true },
  ),
};

export const languageOptions = {
  languages: list(
    text(
      '',
      "The source and target language in a .tmx file, such as en de. en also matches en-US. Otherwise the header's source language and the one other language",
      { own: true, idle: [noTmx], pattern: [/^[\w-]+$/, 'a language tag such as en or pt-BR'] },
    ),
    [],
    2,
  ),
};

export const creationOptions = {
  ...idleWhen(noSpmTrained, {
    'sentencepiece-options': text(
      '',
      'Flags for making a missing .spm, as spm_train takes them. Any but --character_coverage, --hard_vocab_limit, --byte_fallback and --split_digits needs that program',
    ),
    'sentencepiece-max-lines': count(2e6, 'Lines sampled to make a missing .spm. 0 takes all'),
  }),
  tempdir: path('', "The folder for temporary files, instead of the system's", { alias: 'T' }),
};

export const corpusOptions = {
  'train-sets': list(
    path(
      '',
      'The corpus: a source and a target file, line for line, or one TSV or .tmx file, or stdin',
      {
        alias: 't',
      },
    ),
  ),
  ...formatOptions,
  ...languageOptions,
  'general-sets': list(
    path(
      '',
      'General text to mix into train-sets, so that fine-tuning forgets less: two files, or one TSV or .tmx file. Each epoch takes another sample',
      { own: true, idle: [noShare] },
    ),
  ),
  'general-share': real(0.5, "The share of an epoch's pairs that come from general-sets", {
    own: true,
    max: 0.99,
    idle: [noGeneral],
  }),
  'guided-alignment': path(
    'none',
    'Word alignments for one attention head to learn: a file with links such as "0-0 1-2" for each sentence pair, or the number of a TSV field, from 0',
  ),
  'data-weighting': path(
    '',
    'How much each sentence pair counts in the loss: a file with a line of weights for each pair, or the number of a TSV field, from 0',
  ),
  'data-weighting-type': choice(['sentence', 'word'], 'sentence', 'What each weight applies to', {
    idle: [noWeights],
  }),
  'sentencepiece-alphas': list(
    real(
      0,
      'For source and target, vary how a .spm cuts words, as with 0.2 0.2. Lower values vary more, but 0 turns it off',
    ),
  ),
  'both-directions': count(
    0,
    'For this many epochs at the start, train half of the pairs from target to source, and the other half in the next epoch. It needs one vocabulary for both languages',
    { own: true },
  ),
  'max-length': count(50, 'Drop a pair if a side has more tokens, counting </s>', { min: 2 }),
  'max-length-crop': flag(false, 'Cut a longer side to max-length tokens, and keep the pair'),
  shuffle: choice(
    ['data', 'batches', 'none'],
    'data',
    'What each epoch shuffles: sentences and batches (data), only the batches of each maxi-batch (batches), or nothing',
  ),
  'no-shuffle': flag(false, 'The same as --shuffle none', {
    expand: (on) => (on ? { shuffle: 'none' } : {}),
    idle: [shuffled],
  }),
  'shuffle-in-ram': flag(false, 'Shuffle even a large corpus in memory', { idle: [streamed] }),
  ...batchingOptions,
  'maxi-batch-sort': choice(['none', 'src', 'trg'], 'trg', 'The side that maxi-batch sorts by'),
};

export type CorpusOptions = Values<typeof corpusOptions> & {
  'right-left'?: boolean;
  tempdir?: string;
};

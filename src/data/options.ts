import { choice, count, flag, list, path, real, text, type Values } from '../config/option.js';

/** The default size differs between commands. */
export function batchingOptions(miniBatch: number) {
  return {
    'mini-batch': count(miniBatch, 'Sentences in a batch', { min: 1 }),
    'mini-batch-words': count(0, 'Close a batch when it passes this many source words instead'),
    'maxi-batch': count(100, 'Read this many times mini-batch sentences at once, to sort them', {
      min: 1,
    }),
  };
}

export const formatOptions = {
  tsv: flag(false, 'The corpus is one file with tabs between its fields'),
  'input-types': list(
    choice(['sequence', 'alignment', 'weight'], 'sequence', 'What each field of a TSV file is'),
  ),
};

export const creationOptions = {
  'sentencepiece-options': text('', 'More flags for spm_train, when a missing .spm is trained'),
  'sentencepiece-max-lines': count(
    2_000_000,
    'Train a .spm on a sample of this many lines. 0 is all',
  ),
  tempdir: path('', "The folder for temporary files, instead of the system's", { alias: 'T' }),
};

export const corpusOptions = {
  'train-sets': list(
    path('', 'The training corpus: a source and a target file, or one TSV file, or stdin', {
      alias: 't',
    }),
  ),
  ...formatOptions,
  'guided-alignment': path(
    'none',
    'Word alignments for one head to learn: a file, or a TSV field from 0',
  ),
  'data-weighting': path('', 'Weights for the loss: a file, or a TSV field from 0'),
  'data-weighting-type': choice(['sentence', 'word'], 'sentence', 'What each weight is for'),
  'sentencepiece-alphas': list(
    real(0, 'For each side, sample segmentations with this sharpness. 0 takes the best one'),
  ),
  'max-length': count(50, 'Drop pairs with a longer side, its end marker counted', { min: 2 }),
  'max-length-crop': flag(false, 'Cut longer sides to max-length instead'),
  shuffle: choice(
    ['data', 'batches', 'none'],
    'data',
    'What each epoch shuffles: sentences and batches, only the batches of a maxi-batch, or nothing',
  ),
  'no-shuffle': flag(false, 'The same as shuffle none', {
    expand: (on) => (on ? { shuffle: 'none' } : {}),
  }),
  'shuffle-in-ram': flag(false, 'Hold a corpus of any size in memory, and use no temporary file'),
  ...batchingOptions(64),
  'maxi-batch-sort': choice(
    ['none', 'src', 'trg'],
    'trg',
    'The side by whose length a maxi-batch is sorted',
  ),
};

export type CorpusOptions = Values<typeof corpusOptions> & {
  'right-left'?: boolean;
  tempdir?: string;
};

import { onTestFinished } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { Corpus } from '#dist/data/corpus.js';
import { corpusOptions } from '#dist/data/options.js';
import { trainingFiles } from '#dist/data/rows.js';
import { WordVocabulary } from '#dist/data/vocabulary.js';

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Its sampler doubles words at random. */
const vocabulary = Object.assign(
  new WordVocabulary(new Map(['</s>', '<unk>', 'a', 'b', 'ä'].map((word, id) => [word, id]))),
  {
    sampler: () => (ids, random) =>
      ids.flatMap((id, i) => {
        const piece = { id, first: i, last: i };
        return id > 0 && random.below(4) === 0 ? [piece, piece] : [piece];
      }),
  },
);

/** What makes even a small corpus go the way of a large one. */
export const ON_DISK = { heldBytes: 0 };

/** The corpus in a folder's files, by default `source` and `target`, and what it logs. */
export async function openCorpus(folder, given = {}, opening = {}) {
  const options = {
    ...defaultsOf(corpusOptions),
    tempdir: folder.at('temp'),
    ...given,
    'train-sets': (given['train-sets'] ?? ['source', 'target']).map(folder.at),
  };
  const log = [];
  const record = (line) => log.push(line);
  const corpus = await Corpus.open(
    trainingFiles(options, 2),
    [vocabulary, vocabulary],
    options,
    { info: record, warn: record },
    opening,
  );
  onTestFinished(() => corpus.close());
  const batches = (pass) => corpus.batches({ seed: 1, epoch: 1, skip: 0, ...pass });
  return { corpus, log, batches, epoch: (pass) => collect(batches(pass)) };
}

export const examplesOf = (batches) => batches.map(({ examples }) => examples);

/** Counted from 0, in ascending order. */
export const sortedLines = (batches) =>
  examplesOf(batches)
    .flatMap((examples) => examples.map(({ line }) => line))
    .toSorted((a, b) => a - b);

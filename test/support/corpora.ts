import { onTestFinished } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { Corpus } from '#dist/data/corpus.js';
import { corpusOptions } from '#dist/data/options.js';
import { trainingFiles } from '#dist/data/rows.js';
import { wordVocabulary } from '#dist/data/vocabulary.js';
import { scratch } from './files.js';

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Its sampler doubles words at random. */
const doubling = Object.assign(
  wordVocabulary(new Map(['</s>', '<unk>', 'a', 'b', 'ä'].map((word, id) => [word, id]))),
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
export async function openCorpus(folder, given = {}, opening = {}, vocabulary = doubling) {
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
    // Threads take time to start, and could not be sent the sampler above.
    { isLocal: true, ...opening },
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

// A small corpus, in separate files and as TSV.
export const PAIRS = range(60).map((i) => [`${'a '.repeat(i % 7)}ä`, `b${' a'.repeat(i % 11)}`]);
export const SMALL = { 'mini-batch': 4, 'maxi-batch': 3, 'max-length': 11 };
export const TSV = { tsv: true, 'train-sets': ['all'] };

export function filesOf(pairs, change = (text) => text) {
  const text = (lineOf) => change(pairs.map((pair) => `${lineOf(pair)}\n`).join(''));
  return {
    source: text(([source]) => source),
    target: text(([, target]) => target),
    all: text((pair) => pair.join('\t')),
  };
}

export const sidesOf = (batches) =>
  examplesOf(batches).map((batch) => batch.map(({ sides }) => sides));
export const cleanEpoch = async (pass) =>
  sidesOf(await (await openCorpus(scratch(filesOf(PAIRS)), SMALL)).epoch(pass));

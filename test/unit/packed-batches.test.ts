// Batches from packed arrays, against a plain account of them in strings and lists.
import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { range, sum } from '#dist/common/numbers.js';
import { deriveSeed, Random } from '#dist/common/random.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { DataTasks } from '#dist/data/data-tasks.js';
import { crop } from '#dist/data/examples.js';
import { permutation } from '#dist/data/permutation.js';
import { rightToLeft, wordVocabulary } from '#dist/data/vocabulary.js';
import { encodeString } from '#dist/data/word-table.js';
import { greatestFirst } from '#dist/marian/greatest-first.js';
import { publish, sharedCounter } from '#dist/threadpool/counter.js';
import { dataThreads, needsDataThread } from '#dist/training/graph-group/settings.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { examplesOf, filesOf, ON_DISK, openCorpus, TSV } from '../support/corpora.js';
import { scratch } from '../support/files.js';

const vocabularyOf = (words) =>
  wordVocabulary(new Map([...new Set(['</s>', '<unk>', ...words])].map((word, id) => [word, id])));

describe('the word table', () => {
  const word = fc.string({ unit: fc.constantFrom(...'aab!\0\t\u00a0ä語😀\uFFFD'), maxLength: 12 });

  test('encodes as a map of strings does', () => {
    const words = fc.array(word, { maxLength: 60, size: 'max' });
    const property = fc.property(words, words, fc.boolean(), (known, others, isReversed) => {
      const plain = vocabularyOf(known);
      const vocabulary = isReversed ? rightToLeft(plain) : plain;
      const near = known.flatMap((each) => [each, `${each}a`, each.replace(/.$/u, 'b')]);
      const line = [...others, ...near].join(' ');
      expect(encodeString(vocabulary.recipe(), line)).toEqual(vocabulary.encode(line));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('does not take half a surrogate pair for the replacement character', () => {
    expect(encodeString(vocabularyOf(['\uD800']).recipe(), '\uFFFD')).toEqual([1, 0]);
  });
});

const WORDS = ['a', 'b', 'ä', 'eightlet', 'more-than-eight'];
const vocabulary = vocabularyOf(WORDS);
const wordsIn = ({ sides }) => sum(sides.map(({ length }) => length));
const longest = ({ sides }) => Math.max(...sides.map(({ length }) => length));

function plainCut(sorted, options, fit) {
  const share = (example) => {
    const keys = Math.ceil(longest(example) / 16) * 16 - 16;
    return (longest(example) * (fit.bytesPerToken + fit.bytesPerKey * keys)) / fit.batchBytes;
  };
  const hasRoom = (batch, next) => {
    if (fit) return sum([...batch, next].map(share)) <= 1;
    if (options['mini-batch-words'] === 0) return batch.length < options['mini-batch'];
    return sum(batch.map(({ sides }) => sides[0].length)) <= options['mini-batch-words'];
  };
  const batches = [];
  for (const example of sorted) {
    if (batches.length > 0 && hasRoom(batches.at(-1), example)) batches.at(-1).push(example);
    else batches.push([example]);
  }
  return batches;
}

function plainEpoch(pairs, options, { seed, fit }) {
  const { shuffle, 'max-length': limit, 'maxi-batch-sort': side } = options;
  const read = pairs
    .map((texts, line) => ({ line, sides: texts.map((text) => vocabulary.encode(text)) }))
    .filter(({ sides }) => sides.every(({ length }) => length > 1));
  const placeOf = permutation(read.length, deriveSeed(seed, 'order', 1));
  const ordered = [];
  for (const [i, example] of read.entries()) ordered[shuffle === 'data' ? placeOf(i) : i] = example;

  const [first, second] = side === 'src' ? [0, 1] : [1, 0];
  const rank = ({ sides }) => 1000 * sides[first].length + sides[second].length;
  const size = options['mini-batch'] * options['maxi-batch'];
  return range(Math.ceil(read.length / size)).flatMap((index) => {
    const usable = ordered
      .slice(index * size, (index + 1) * size)
      .filter((example) => options['max-length-crop'] || longest(example) <= limit)
      .map((example) => crop(example, limit));
    const sorted =
      side === 'none' ? usable.toReversed() : greatestFirst(usable, (a, b) => rank(a) < rank(b));
    const batches = plainCut(sorted, options, fit);
    const random = new Random(deriveSeed(seed, 'batches', 1, index * size));
    return shuffle === 'none' ? batches : random.shuffle(batches);
  });
}

function plainSlices(batch, parts) {
  const slices = range(parts).map(() => []);
  for (const example of parts > 1 ? batch.toSorted((a, b) => wordsIn(b) - wordsIn(a)) : batch) {
    const loads = slices.map((slice) => sum(slice.map(wordsIn)));
    slices[loads.indexOf(Math.min(...loads))].push(example);
  }
  return slices.map((slice) => ({
    ids: [0, 1].map((side) => slice.flatMap(({ sides }) => sides[side])),
    lengths: [0, 1].map((side) => slice.map(({ sides }) => sides[side].length)),
    lines: slice.map(({ line }) => line + 1).toSorted((a, b) => a - b),
  }));
}

function slicesOf(batch, parts) {
  return batch.split(parts).map((slice) => ({
    ids: [[...slice.source.ids], [...slice.target.ids]],
    lengths: [[...slice.source.lengths], [...slice.target.lengths]],
    lines: batch.linesOf(slice),
  }));
}

test('an epoch has the plain batches and slices, whether or not they were dealt out beforehand', async () => {
  const sentence = fc
    .array(fc.constantFrom(...WORDS, 'unknown', ''), { maxLength: 24, size: 'max' })
    .map((words) => words.join(' '));
  const corpus = fc.array(fc.tuple(sentence, sentence), { maxLength: 150, size: 'max' });
  const sizes = fc.record({
    'mini-batch': fc.integer({ min: 1, max: 12 }),
    'mini-batch-words': fc.constantFrom(0, 60),
    'maxi-batch': fc.integer({ min: 1, max: 8 }),
    'maxi-batch-sort': fc.constantFrom('none', 'src', 'trg'),
    'max-length': fc.constantFrom(12, 50),
    'max-length-crop': fc.boolean(),
    shuffle: fc.constantFrom('data', 'batches', 'none'),
  });
  const form = fc.tuple(
    fc.constantFrom({}, TSV),
    fc.constantFrom({}, ON_DISK),
    fc.constantFrom('\n', '\r\n'),
  );
  const passes = fc.record({
    seed: fc.nat(),
    slices: fc.integer({ min: 1, max: 4 }),
    threads: fc.integer({ min: 1, max: 5 }),
    fit: fc.constantFrom(undefined, { bytesPerToken: 10, bytesPerKey: 0.5, batchBytes: 900 }),
  });
  const property = fc.asyncProperty(
    corpus,
    sizes,
    form,
    passes,
    async (more, options, [format, opening, lineEnd], pass) => {
      const pairs = [['a', 'b'], ...more];
      const folder = scratch(filesOf(pairs, (text) => text.replaceAll('\n', lineEnd)));
      const { epoch } = await openCorpus(folder, { ...options, ...format }, opening, vocabulary);
      const batches = await epoch(pass);
      const expected = plainEpoch(pairs, options, pass);
      expect(examplesOf(batches)).toEqual(expected);
      for (const wanted of [pass.slices, pass.slices + 1]) {
        expect(batches.map((batch) => slicesOf(batch, Math.min(wanted, batch.size)))).toEqual(
          expected.map((batch) => plainSlices(batch, Math.min(wanted, batch.length))),
        );
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a thread stops encoding a maxi-batch once its pass has ended', () => {
  const ended = sharedCounter();
  const encode = vi.fn((line) => {
    publish(ended, 1);
    return vocabulary.encode(line);
  });
  const files = { paths: ['all'], columns: ['sequence', 'weight'] };
  const setup = { files, options: defaultsOf(trainingOptions) };
  const tasks = new DataTasks(setup, [{ ...vocabulary, encode }]);
  const bytes = new TextEncoder().encode('a\t1\nb\t2\n');
  const pairs = { bytes, starts: Float64Array.of(0, 4, 8), lines: Float64Array.of(0, 1) };
  const request = { seed: 1, epoch: 1, offset: 0, slices: 1, ended };
  expect(() => tasks.cut({ pairs }, request)).toThrow('The pass has ended');
  expect(encode.mock.calls).toEqual([['a']]);
});

test('a TSV line of wide spaces is an empty pair', async () => {
  const { log } = await openCorpus(scratch({ all: 'a\tb\n\u3000\t\u00a0\n\u3000\tb\n' }), TSV);
  expect(log[0]).toMatch(/Read 2 sentences; dropped 1 with an empty side/);
});

test.for([
  ['64 CPU devices', {}, 64, false, 1],
  ['4 GPUs', {}, 4, true, 1],
  ['32 GPUs', {}, 32, true, 7],
  ['2 GPUs and SentencePiece', { vocabs: ['v.spm', 'v.spm'] }, 2, true, 5],
  ['32 GPUs and alignments, on 12 cores', { 'guided-alignment': 'a' }, 32, true, 12],
  ['a number that is given', { 'data-threads': 20 }, 1, false, 20],
])('data threads for %s', ([, given, devices, hasGpus, threads]) => {
  const options = { ...defaultsOf(trainingOptions), ...given };
  expect(dataThreads(options, { devices, hasGpus }, 12)).toBe(threads);
});

test.for([
  [{ devices: 4 }, {}, false],
  [{ devices: 5 }, {}, true],
  [{ devices: 1, hasGpus: true }, {}, true],
  [{ devices: 1, hasRanks: true }, {}, true],
  [{ devices: 1 }, { 'data-threads': 1 }, true],
])('%j with %j has a data thread: %s', ([topology, given, expected]) => {
  const options = { ...defaultsOf(trainingOptions), ...given };
  expect(needsDataThread(options, { hasGpus: false, hasRanks: false, ...topology })).toBe(expected);
});

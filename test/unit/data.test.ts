import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { silentLogger } from '#dist/common/logger.js';
import { range, sum } from '#dist/common/numbers.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { TextBatch } from '#dist/data/batch.js';
import { cutIntoBatches } from '#dist/data/batching.js';
import { Corpus } from '#dist/data/corpus.js';
import { corpusOptions } from '#dist/data/options.js';
import { trainingFiles } from '#dist/data/rows.js';
import { collectWords } from '#dist/data/create-vocabulary.js';
import { crop, resample } from '#dist/data/examples.js';
import { greatestFirst } from '#dist/marian/greatest-first.js';
import { readVocabulary as readFile } from '#dist/data/vocabulary-files.js';
import { formatVocabulary } from '#dist/data/vocabulary-formats.js';
import { readLineGroups } from '#dist/io/lines.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { scratch } from '../support/files.js';
import { randomExamples } from '../support/text.js';

const readVocabulary = async (path, limit = Infinity) => (await readFile(path)).cutTo(limit);

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

describe('lines', () => {
  test.for([
    ['a clean file', 'a b\n\nä\n'],
    ['CRLF', 'a b\r\n\r\nä\r\n'],
    ['a byte-order mark', '\uFEFFa b\n\nä\n'],
    ['no final newline', 'a b\n\nä'],
  ])('%s gives the same lines', async ([, text]) => {
    const groups = await collect(readLineGroups(scratch({ text }).at('text')));
    expect(groups.flat()).toEqual(['a b', '', 'ä']);
  });

  test('lines and characters survive being cut between reads', async () => {
    const lines = range(3000).map((i) => '語'.repeat(i % 71) + (i === 9 ? 'x'.repeat(200_000) : i));
    const groups = await collect(readLineGroups(scratch({ text: lines.join('\r\n') }).at('text')));
    expect(groups.flat()).toEqual(lines);
  });
});

describe('vocabularies', () => {
  test('words go by frequency, then by their bytes', async () => {
    const words = await collectWords([['b  ä Z b', '</s> 😀 ｚ a']]);
    expect(words).toEqual(['</s>', '<unk>', 'b', 'Z', 'a', 'ä', 'ｚ', '😀']);
    expect(await collectWords([['a b b']], 3)).toEqual(['</s>', '<unk>', 'b']);
  });

  test('any word comes back from a written vocabulary', async () => {
    const awkward =
      'null ~ true no 1e3 007 # : - ? " \' [ { *a &a !x % @ | > __proto__ << --- \\ a:b \t';
    const random = fc.sample(fc.string({ unit: 'binary', minLength: 1 }), {
      seed: 1,
      numRuns: 300,
    });
    const words = await collectWords([[awkward, 'x'.repeat(2000), ...random]]);
    const vocabulary = await readVocabulary(
      scratch({ 'v.yml': formatVocabulary(words) }).at('v.yml'),
    );
    expect(words.map((word) => vocabulary.encode(word)[0])).toEqual(range(words.length));
  });

  test('unquoted keys are words, unknown ones are <unk>, and a limit cuts', async () => {
    const text = '\uFEFF</s>: 0\r\n<unk>: 1\r\nnull: 2\r\n1e3: 3\r\n"#": 4';
    const path = scratch({ 'v.yml': text }).at('v.yml');
    const vocabulary = await readVocabulary(path);
    expect(vocabulary.encode(' null  1e3 # 1000 ')).toEqual([2, 3, 4, 1, 0]);
    expect(vocabulary.decode([3, 1, 2, 0])).toBe('1e3 <unk> null');
    expect((await readVocabulary(path, 4)).encode('1e3 #')).toEqual([3, 1, 0]);
  });

  test.for([
    ['a: 0\nb: 1\n', /no entry for <\/s>/],
    ['</s>: 0\n<unk>: 1\na: 1\n', /same id/],
    ['</s>: 0\n<unk>: one\n', /entry for <unk>/],
    ['', /no entry for <\/s>/],
  ])('%j is refused', async ([text, cause]) => {
    await expect(readVocabulary(scratch({ 'v.yml': text }).at('v.yml'))).rejects.toThrow(cause);
  });
});

async function numberCorpus(given) {
  const text = (lengthOf) =>
    range(200)
      .map((i) => 'a '.repeat(lengthOf(i)))
      .join('\n');
  const folder = scratch({
    source: text((i) => 1 + (i % 7)),
    target: text((i) => (i === 3 ? 0 : 1 + ((i * 5) % 11))),
    'v.yml': '</s>: 0\n<unk>: 1\na: 2\n',
  });
  const vocabulary = await readVocabulary(folder.at('v.yml'));
  const paths = [folder.at('source'), folder.at('target')];
  const options = { ...defaultsOf(corpusOptions), 'train-sets': paths, 'mini-batch': 8, ...given };
  const corpus = await Corpus.open(
    trainingFiles(options, 2),
    [vocabulary, vocabulary],
    options,
    silentLogger(),
    { isLocal: true },
  );
  return async (seed, epoch, skip = 0) =>
    (await collect(corpus.batches({ seed, epoch, skip }))).map(({ examples }) =>
      examples.map(({ line }) => line),
    );
}

describe('batches', () => {
  test('an epoch has each pair once, less the empty and the long', async () => {
    const epoch = await numberCorpus({ 'max-length': 11, 'maxi-batch': 3 });
    const kept = range(200).filter((i) => i !== 3 && (i * 5) % 11 < 10);
    expect((await epoch(1, 1)).flat().toSorted((a, b) => a - b)).toEqual(kept);
  });

  test('the order depends on the seed and the epoch alone', async () => {
    const epoch = await numberCorpus({ 'maxi-batch': 3 });
    const first = await epoch(1, 1);
    expect(await epoch(1, 2)).not.toEqual(first);
    expect(await epoch(2, 1)).not.toEqual(first);
    expect((await epoch(1, 1, 43)).flat()).toEqual(first.flat().slice(43));
  });

  test('a maxi-batch is sorted by target length', async () => {
    const epoch = await numberCorpus({ shuffle: 'none' });
    const lengths = (await epoch(1, 1)).flat().map((i) => (i * 5) % 11);
    expect(lengths).toEqual(lengths.toSorted((a, b) => b - a));
  });

  test('shuffling only batches keeps each batch together', async () => {
    const [plain, shuffled] = await Promise.all(
      ['none', 'batches'].map(async (shuffle) => (await numberCorpus({ shuffle }))(1, 1)),
    );
    expect(shuffled).not.toEqual(plain);
    expect(shuffled.map(String).toSorted()).toEqual(plain.map(String).toSorted());
  });

  test("ties are ordered as by g++'s std::priority_queue, which gave this list", () => {
    expect(greatestFirst(range(22), (a, b) => (a * 7) % 4 < (b * 7) % 4)).toEqual([
      1, 5, 13, 9, 21, 17, 14, 6, 2, 10, 18, 3, 11, 19, 7, 15, 20, 0, 12, 16, 4, 8,
    ]);
  });

  test('cropping keeps the end marker, and the weights and links of what is left', () => {
    const example = {
      line: 0,
      sides: [
        [5, 6, 0],
        [5, 6, 7, 8, 0],
      ],
      weights: [1, 2, 3, 4, 5],
      links: [
        [0, 0],
        [1, 3],
      ],
    };
    expect(crop(example, 4)).toEqual({
      line: 0,
      sides: [
        [5, 6, 0],
        [5, 6, 7, 0],
      ],
      weights: [1, 2, 3, 4],
      links: [[0, 0]],
    });
  });

  test('weights and links follow the text when it is segmented anew', () => {
    const example = {
      line: 0,
      sides: [
        [5, 6, 0],
        [7, 8, 0],
      ],
      weights: [2, 3, 1],
      links: [
        [1, 0],
        [0, 1],
      ],
    };
    const splitFirst = () =>
      [
        [9, 0],
        [10, 0],
        [8, 1],
        [0, 2],
      ].map(([id, at]) => ({ id, first: at, last: at }));
    expect(resample(example, [undefined, splitFirst])).toEqual({
      line: 0,
      sides: [
        [5, 6, 0],
        [9, 10, 8, 0],
      ],
      weights: [2, 2, 3, 1],
      links: [
        [1, 0],
        [1, 1],
        [0, 2],
      ],
    });
  });

  test('mini-batch-words closes a batch with the sentence that passes it', () => {
    const examples = [4, 4, 2, 3, 11, 5].map((length) => ({ sides: [range(length), [0]] }));
    const batches = cutIntoBatches(examples, { 'mini-batch': 2, 'mini-batch-words': 10 });
    expect(batches.map(({ length }) => length)).toEqual([4, 1, 1]);
  });

  test('slices share out all words, to within one sentence', () => {
    const property = fc.property(fc.integer({ min: 1, max: 40 }), fc.nat(), (size, seed) => {
      const batch = TextBatch.of(randomExamples(size, seed));
      const slices = batch.split(1 + (seed % size));
      expect(sum(slices.map(({ target }) => target.ids.length))).toBe(batch.labels);
      const words = slices.map(({ source, target }) => source.ids.length + target.ids.length);
      expect(Math.min(...words)).toBeGreaterThan(0);
      expect(Math.max(...words) - Math.min(...words)).toBeLessThanOrEqual(14);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('npz', () => {
  const arrays = new Map([
    ['big', { shape: [300, 200], data: Float32Array.from(range(60_000)) }],
    ['doubles', { shape: [1, 2], data: Float64Array.of(0.1, -2) }],
    ['special:text', { shape: [3], data: Int8Array.of(97, -5, 0) }],
  ]);

  test('arrays come back as they were written', async () => {
    const path = scratch().at('a.npz');
    await writeNpz(path, arrays);
    expect(await readNpz(path, 'model')).toEqual(arrays);
  });

  test('a flipped bit or a missing end is named', async () => {
    const folder = scratch();
    await writeNpz(folder.at('a.npz'), arrays);
    const bytes = readFileSync(folder.at('a.npz'));
    folder.write('cut.npz', bytes.subarray(0, 5000));
    bytes[5000] ^= 1;
    folder.write('flipped.npz', bytes);
    await expect(readNpz(folder.at('cut.npz'), 'model')).rejects.toThrow(
      /Cannot read the model .*cut.npz/,
    );
    await expect(readNpz(folder.at('flipped.npz'), 'model')).rejects.toThrow(
      /array big: it is damaged/,
    );
  });
});

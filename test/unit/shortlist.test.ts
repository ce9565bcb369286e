import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { silentLogger } from '#dist/common/logger.js';
import { range } from '#dist/common/numbers.js';
import { configOptions, resolveOptions } from '#dist/config/resolve.js';
import { idsOf, wordVocabulary } from '#dist/data/vocabulary.js';
import { formatBinary } from '#dist/shortlist/binary.js';
import { shortlistOptions } from '#dist/shortlist/options.js';
import { readShortlist } from '#dist/shortlist/read.js';
import { candidateChooser, targetsOf } from '#dist/shortlist/shortlist.js';
import { scratch } from '../support/files.js';

/** The token of id i is the letter and i, but for the last two. */
const vocabularyOf = (letter, size = 40) =>
  wordVocabulary(idsOf([...range(size - 2).map((id) => letter + id), '<unk>', '</s>']));
const VOCABULARIES = [vocabularyOf('s'), vocabularyOf('t')];
const TEXT = 't30 s5 0.2\nt20 s5 0.5\nt25 s5 0.3\nNULL s5 0.9\nt9 NULL 0.9\nt31 s6 1\n';

function read(contents, given = [], vocabularies = VOCABULARIES) {
  return readShortlist(scratch({ lex: contents }).at('lex'), given, vocabularies, silentLogger());
}

/** As Marian lays it out, with so many offsets. Source 1 has the targets 7 and 9. */
function mariansFile(offsetCount, ids = [7, 9], offsetOf = (i) => (i < 2 ? 0 : 2)) {
  const numbers = [3, 50, offsetCount, ids.length, ...range(offsetCount).map(offsetOf)];
  const body = Buffer.concat(
    [BigUint64Array.from(numbers, BigInt), Uint32Array.from(ids)].map((a) => Buffer.from(a.buffer)),
  );
  const hash = range(body.length >> 3).reduce(
    (h, i) => h ^ ((body.readBigUInt64LE(8 * i) + 0x9e3779b9n + h * 64n + h / 4n) % 2n ** 64n),
    0n,
  );
  return Buffer.concat([Buffer.from(BigUint64Array.of(0xf11a48d5013417f5n, hash).buffer), body]);
}

test.for([
  [[], [20, 25, 30]],
  [
    [0, 2],
    [20, 25],
  ],
  [[0, 1], [20]],
  [[0, 100, 0.3], [20]],
])('with the numbers %j a token keeps its likeliest targets', async ([given, expected]) => {
  expect([...targetsOf(await read(TEXT, given), 5)]).toEqual(expected);
});

test('a text file is the same gzipped, or as Windows saves it', async () => {
  const clean = await read(TEXT);
  expect(await read(gzipSync(TEXT))).toEqual(clean);
  expect(await read(`\uFEFF${TEXT.replaceAll('\n', '\r\n').trimEnd()}`)).toEqual(clean);
});

test("candidates are the first ids, the batch's targets and the end marker, filled up to eight", async () => {
  const choose = candidateChooser(await read(TEXT, [2, 2]), VOCABULARIES);
  expect([...choose([5, 6, 5, 39])]).toEqual([0, 1, 2, 3, 20, 25, 31, 39]);
  expect([...choose([39])]).toEqual([0, 1, 2, 3, 4, 5, 6, 39]);
});

test('with a shared vocabulary, the source tokens are candidates too', async () => {
  const shared = [vocabularyOf('t'), vocabularyOf('t')];
  const choose = candidateChooser(await read('t20 t15 1', [0], shared), shared);
  expect([...choose([15, 17])]).toEqual([0, 1, 2, 3, 15, 17, 20, 39]);
});

test.for([41, 40])("Marian's binary form is read with %i offsets", async (offsets) => {
  for (const contents of [mariansFile(offsets), gzipSync(mariansFile(offsets))]) {
    const shortlist = await read(contents, [100, 100]);
    expect([...candidateChooser(shortlist, VOCABULARIES)([1, 39])]).toEqual([
      0, 1, 2, 3, 4, 7, 9, 39,
    ]);
    expect(shortlist.first).toBe(3);
  }
});

test('a binary file keeps the targets, and gives the end marker its own', async () => {
  const shortlist = await read(formatBinary(await read(TEXT, [4, 2]), VOCABULARIES));
  expect(shortlist).toMatchObject({ first: 4, best: 2 });
  expect([0, 5, 6, 39].map((id) => [...targetsOf(shortlist, id)])).toEqual([
    [],
    [20, 25],
    [31],
    [39],
  ]);
});

test('a binary file of ours is refused for other vocabularies of the same size', async () => {
  const bytes = formatBinary(await read(TEXT), VOCABULARIES);
  await expect(read(bytes, [], VOCABULARIES.toReversed())).rejects.toThrow(/other vocabularies/);
});

const withByte = (bytes, at, value) => Buffer.from(bytes).fill(value, at, at + 1);

test.for([
  ['a cut header', mariansFile(41).subarray(0, 20), /ends within its header/],
  ['a cut end', mariansFile(41).subarray(0, -4), /describes 384 bytes, but it has 380/],
  ['a huge count', withByte(mariansFile(41), 39, 127), /its header describes/],
  ['a changed id', withByte(mariansFile(41), 376, 8), /checksum is wrong/],
  ['falling offsets', mariansFile(41, [7, 9], (i) => i % 2), /out of order/],
  ['another source size', mariansFile(33), /vocabulary of 32 tokens, but the model's has 40/],
  ['another target size', mariansFile(41, [7, 40]), /target id 40/],
  ['the other direction', 's5 t20 0.5\n', /other direction/],
  ['a missing field', 't1 s1 1\nt2 s2\n', /line 2 is "t2 s2", not "target source probability"/],
  ['logarithms', 't1 s1 -0.5\n', /fast_align/],
  ['nothing', '', /no entries/],
])('a file with %s is refused', async ([, contents, cause]) => {
  await expect(read(contents)).rejects.toThrow(cause);
});

test("relative-paths moves only the option's file", () => {
  const folder = scratch({
    'a.yml': 'relative-paths: true\nshortlist: [lex.gz, 50, 50, 0.01]',
    'b.yml': 'relative-paths: true\nshortlist: [lex.bin, false]',
  });
  const resolved = (name) =>
    resolveOptions({ ...configOptions, ...shortlistOptions }, { config: folder.at(name) }).values
      .shortlist;
  expect(resolved('a.yml')).toEqual([folder.at('lex.gz'), 50, 50, 0.01]);
  expect(resolved('b.yml')).toEqual([folder.at('lex.bin'), false]);
  expect(() => resolveOptions(shortlistOptions, { shortlist: ['lex', '1.5'] })).toThrow(
    /FILE \[first/,
  );
});

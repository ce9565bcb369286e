import { expect, test } from 'vitest';
import { parseTrainerFlags } from '#dist/data/subwords/training/flags.js';
import { Lattice } from '#dist/data/subwords/training/lattice.js';
import { findSeeds } from '#dist/data/subwords/training/seeds.js';
import { keepAlphabet, readWords } from '#dist/data/subwords/training/words.js';

async function wordsOf(line, splitsDigits = false) {
  async function* groups() {
    yield [line];
  }
  return readWords(groups(), new Map(), splitsDigits);
}

const spell = ({ text }, { start, length }) =>
  String.fromCodePoint(...text.subarray(start, start + length));
const listed = ({ text }) =>
  String.fromCodePoint(...text)
    .split('\0')
    .slice(0, -1);

test('a word is a run of one script, with the space before it', async () => {
  expect(listed(await wordsOf("l'été,  ラーメンを食べるOK 12.5 да"))).toEqual(
    " l|'|été|,| ラーメンを食べる|OK| 12.5| да".split('|'),
  );
  expect(listed(await wordsOf('a 12.5', true))).toEqual([' a', ' ', '1', '2', '.', '5']);
});

test('the rarest characters are left out of the alphabet, and out of every seed', async () => {
  const words = await wordsOf(`${'ab '.repeat(100)} axb axb`);
  expect(keepAlphabet(words, 0.99).map((piece) => spell(words, piece))).toEqual([' ', 'a', 'b']);
  const seeds = findSeeds(words, 0).map((piece) => [spell(words, piece), piece.count]);
  expect(Object.fromEntries(seeds)).toEqual({ ' ab': 100, ' a': 102, ab: 100 });
});

test('each cut of a word counts by its probability', async () => {
  const words = await wordsOf('ab ab');
  // " ", "a", "b", " a", "ab" and " ab".
  const spans = [
    [0, 1],
    [1, 1],
    [2, 1],
    [0, 2],
    [1, 2],
    [0, 3],
  ];
  const pieces = spans.map(([start, length]) => ({ start, length }));
  const probabilities = Float64Array.of(0.3, 0.2, 0.1, 0.15, 0.2, 0.05);
  const [apart, first, last, whole] = [0.3 * 0.2 * 0.1, 0.15 * 0.1, 0.3 * 0.2, 0.05];
  const uses = [apart + last, apart, apart + first, first, last, whole];
  const lattice = new Lattice(words, pieces);
  expect([...lattice.expectedCounts(probabilities)]).toEqual(
    uses.map((share) => expect.closeTo((2 * share) / (apart + first + last + whole), 12)),
  );
  expect(lattice.replacementOf(pieces[5], probabilities)).toEqual([0, 4]);
});

test('a word whose probability no double can hold is still counted', async () => {
  const pieces = [0, 1].map((start) => ({ start, length: 1 }));
  const lattice = new Lattice(await wordsOf('語'.repeat(600)), pieces);
  const counts = lattice.expectedCounts(Float64Array.of(1e-9, 1e-9));
  expect([...counts]).toEqual([expect.closeTo(1, 6), expect.closeTo(600, 6)]);
});

test("flags are read in each of spm_train's forms, and the others are left to it", () => {
  const flags = ' --character_coverage 1.0  -byte_fallback --hard_vocab_limit=false';
  expect(parseTrainerFlags(flags).settings).toEqual({
    character_coverage: 1,
    byte_fallback: true,
    hard_vocab_limit: false,
    split_digits: false,
  });
  expect(parseTrainerFlags('--split_digits --model_type=bpe --pad_id -1').lacking.join(' ')).toBe(
    '--model_type=bpe --pad_id -1',
  );
  expect(() => parseTrainerFlags('--character_coverage=2')).toThrow(
    /character_coverage.*at most 1/,
  );
});

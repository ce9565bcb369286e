import { expect, test } from 'vitest';
import { Aligner, digamma } from '#dist/alignment/aligner.js';
import { symmetrize } from '#dist/alignment/symmetrize.js';
import { range } from '#dist/common/numbers.js';

const WORDS = 150;

/** Word w translates as WORDS - 1 - w, and the target has each two neighbours swapped. */
function generatedPairs(count) {
  let state = 1;
  const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
  return range(count).map(() => {
    const words = new Set();
    for (const length = 4 + 2 * below(4); words.size < length;) words.add(below(WORDS));
    const source = Int32Array.from(words);
    return [source, source.map((_, i) => WORDS - 1 - source[i ^ 1])];
  });
}

function trained(pairs, mostPairs = 1e6) {
  const aligner = new Aligner([WORDS, WORDS], mostPairs);
  for (let pass = 0; pass < 5; pass++) {
    for (const pair of pairs) aligner.observe(pair);
    aligner.reestimate();
  }
  return aligner;
}

function shareOfRightPairs(aligner, pairs) {
  const isRight = (pair) =>
    aligner.align(pair).every((origins) => origins.every((origin, i) => origin === (i ^ 1)));
  return pairs.filter(isRight).length / pairs.length;
}

test('digamma has its known values', () => {
  const EULER = 0.5772156649;
  expect(digamma(1)).toBeCloseTo(-EULER, 7);
  expect(digamma(0.5)).toBeCloseTo(-EULER - 2 * Math.LN2, 7);
  expect(digamma(11)).toBeCloseTo(7381 / 2520 - EULER, 7);
});

test('words are aligned with their translations, though these lie off the diagonal', () => {
  const pairs = generatedPairs(1000);
  const aligner = trained(pairs);
  expect(aligner.hasDropped).toBe(false);
  expect(shareOfRightPairs(aligner, pairs)).toBe(1);
});

test('a word that occurs twice is aligned with the nearer translation', () => {
  const aligner = trained(generatedPairs(1000));
  const source = Int32Array.of(5, 6, 7, 5);
  const origins = aligner.align([source, source.map((word) => WORDS - 1 - word)]);
  expect(origins).toEqual([range(4), range(4)]);
});

test('a table that is too small stays within its limit, and keeps the translations', () => {
  const pairs = generatedPairs(1000);
  const aligner = trained(pairs, 3000);
  const held = range(WORDS ** 2).filter((i) => aligner.holds(Math.floor(i / WORDS), i % WORDS));
  expect(aligner.hasDropped).toBe(true);
  expect(held.length).toBeLessThanOrEqual(3000);
  expect(shareOfRightPairs(aligner, pairs)).toBeGreaterThan(0.98);
});

test.for([
  ['a neighbour of a common link joins it', [0, 0, 1], [0, 2], '0-0 0-1 1-2'],
  ['growth goes on from a new link', [0, 0, 0], [0], '0-0 0-1 0-2'],
  ['a diagonal neighbour joins for its free source token', [0, 0, 1], [0, 2, 1], '0-0 0-1 1-2 2-1'],
  ['a distant link needs both tokens free', [0, -1, 0, 3], [0, -1, -1, -1], '0-0 3-3'],
  ['tokens from none get no link', [-1], [-1, -1], ''],
])('symmetrising: %s', ([, sourceOf, targetOf, expected]) => {
  const links = symmetrize(sourceOf, targetOf).map((link) => link.join('-'));
  expect(links.join(' ')).toBe(expected);
});

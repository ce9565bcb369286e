import { expect, test } from 'vitest';
import { bleu } from '#dist/validation/bleu.js';

const tokens = (...lines) => lines.map((line) => line.split(' '));

test.for([
  ['a perfect match', ['a b c d e'], ['a b c d e'], 100],
  [
    'one wrong word',
    ['a b c d x'],
    ['a b c d e'],
    100 * ((4 / 5) * (3 / 4) * (2 / 3) * (1 / 2)) ** 0.25,
  ],
  ['a short output', ['a b c d'], ['a b c d e f'], 100 * Math.exp(-0.5)],
  [
    'repeats and no long match',
    ['a a a b'],
    ['a b c d'],
    100 * ((2 / 4) * (1 / 3) * (0.5 / 2) * 0.25) ** 0.25,
  ],
  ['counts summed over sentences', ['a b c d', 'x'], ['a b c d', 'y'], 100 * (4 / 5) ** 0.25],
  ['no match', ['x y z w'], ['a b c d'], 0],
])('BLEU of %s', ([, hypotheses, references, expected]) => {
  expect(bleu(tokens(...hypotheses), tokens(...references))).toBeCloseTo(expected, 9);
});

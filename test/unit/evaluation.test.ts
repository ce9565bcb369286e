import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { scoreTranslations } from '#dist/evaluation/results.js';
import { summarize } from '#dist/evaluation/summary.js';
import { tokenizationFor } from '#dist/validation/tokenize.js';

/** Compares a model B with a model A, each of which gets so many of the sentences right. */
function compare(sentences, rightByA, rightByB) {
  const references = range(sentences).map(() => ['a b c d']);
  const translated = Object.entries({ A: rightByA, B: rightByB }).map(([model, right]) => ({
    model,
    untranslated: 0,
    lines: range(sentences).map((i) => (i < right ? 'a b c d' : 'w x y z')),
  }));
  const evaluation = scoreTranslations(translated, references, '13a');
  return { ...evaluation.models[1].bleu.comparison, verdict: summarize(evaluation).at(-2) };
}

test.for([
  [100, 50, 75, true, /^B is 25.00 BLEU above A. The difference is significant \(p = 0.001/],
  [100, 75, 50, true, /^B is 25.00 BLEU below A. The difference is significant/],
  // The one sentence that differs is drawn twice or more with a probability of 1 - 2/e, or 0.26.
  [100, 50, 51, false, /^B is 1.00 BLEU above A. The difference is not significant \(p = 0\.2/],
  [100, 50, 50, false, /^B has the same BLEU as A/],
  [1, 0, 1, false, /at least 30 sentences/],
])('of %i sentences, %i right against %i', ([sentences, a, b, significant, verdict]) => {
  expect(compare(sentences, a, b)).toMatchObject({
    significant,
    verdict: expect.stringMatching(verdict),
  });
});

test('a model compared with itself has a p-value of 1', () => {
  expect(compare(100, 50, 50).pValue).toBe(1);
});

test.for([
  ['The sign says 出口, which means exit.', '13a'],
  ['한 남자가 기타를 치고 있다.', '13a'],
  ['请在 Windows 上安装 Node.js。', 'zh'],
  ['男性がギターを弾いている。', 'char'],
  ['ผู้ชายกำลังเล่นกีตาร์', 'char'],
])('"%s" is tokenised by %s', ([reference, expected]) => {
  expect(tokenizationFor([reference])).toBe(expected);
});

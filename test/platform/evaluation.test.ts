// The figures and signatures of evaluate, judged by sacreBLEU.
import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';
import { resamples } from '#dist/evaluation/bootstrap.js';
import { scoreTranslations } from '#dist/evaluation/results.js';
import { TOKENIZERS } from '#dist/validation/tokenize.js';
import { graphgroup } from '../support/cli.js';
import { linesOf, marianCase, projectFile, scratch } from '../support/files.js';
import { referenceTools } from '../support/references.js';

function sacrebleu(context, cases) {
  const path = scratch({ cases: JSON.stringify(cases) }).at('cases');
  const { python } = referenceTools(context);
  return JSON.parse(python(projectFile('test/judges/sacrebleu_scores.py'), path));
}

function ours({ systems, references, tokenize }) {
  const translated = systems.map((lines) => ({ model: '', untranslated: 0, lines }));
  return scoreTranslations(translated, references, tokenize).models;
}

/** The version and the seed are each program's own. */
const settingsOf = (signature) => signature.replaceAll(/(version|seed):[^|]+/g, '$1');

function expectScores({ bleu, chrf }, theirs) {
  for (const { name, score, signature } of [bleu, chrf]) {
    expect(score, signature).toBeGreaterThan(1);
    expect(score, signature).toBeCloseTo(theirs[name].score, 9);
    expect(settingsOf(signature)).toBe(settingsOf(theirs[name].signature));
  }
}

test('the command gives the figures of sacreBLEU for the translations that it keeps', async (context) => {
  const folder = marianCase('sentencepiece');
  const { stdout } = await graphgroup(
    folder,
    'evaluate -m end.npz -v vocab.spm vocab.spm -t test.en test.de -b 2 --cpu-threads 1 --json --translations out',
  );
  const references = linesOf(folder.read('test.de')).map((line) => [line]);
  const systems = [linesOf(folder.read('out'))];
  const [theirs] = sacrebleu(context, [{ systems, references, tokenize: '13a' }]);
  expectScores(JSON.parse(stdout).models[0], theirs);
});

test("each tokenisation gives sacreBLEU's figures on awkward text, with one reference or three", (context) => {
  const parts =
    "a|b c|1|2.5|,|.|-|'|&amp;|<skipped>| | |\t|\u00a0|\u001f|\u0085|😀|(x)|中文|。|の|ｶ|—|«|€|٣|𠀀|ไทย".split(
      '|',
    );
  const random = new Random(1);
  const some = (most) => range(random.below(most)).map(() => parts[random.below(parts.length)]);
  const sentences = range(300).map(() => some(12));
  const vary = (words) => [...some(3), ...words.slice(random.below(3)), ...some(3)].join('');
  const cases = Object.keys(TOKENIZERS).flatMap((tokenize) =>
    [1, 3].map((count) => ({
      tokenize,
      systems: [sentences.map(vary)],
      references: sentences.map((words) => range(count).map(() => vary(words))),
    })),
  );
  const theirs = sacrebleu(context, cases);
  for (const [i, each] of cases.entries()) expectScores(ours(each)[0], theirs[i]);
});

test("the paired bootstrap is sacreBLEU's: exactly on the same resamples, and closely on its own", (context) => {
  const lines = linesOf(projectFile('test/marian-cases/sentencepiece/train.de')).slice(0, 200);
  const random = new Random(1);
  const dropping = (share) =>
    lines.map((line) => line.replaceAll(/\S+ /g, (word) => (random.uniform() < share ? '' : word)));
  const testSet = {
    tokenize: '13a',
    systems: [0.2, 0.21, 0.3].map(dropping),
    references: lines.map((line) => [line]),
  };
  const [same, own] = sacrebleu(context, [
    { ...testSet, resamples: [...resamples(range(200))] },
    testSet,
  ]);
  const models = ours(testSet);
  for (const [i, { bleu, chrf }] of models.entries()) {
    for (const { name, signature, score, mean, ci, comparison } of [bleu, chrf]) {
      expect(settingsOf(signature)).toBe(settingsOf(same[name].signature));
      // sacreBLEU resamples in float32.
      expect(same[name].systems[i]).toEqual({
        score: expect.closeTo(score, 9),
        mean: expect.closeTo(mean, 3),
        ci: expect.closeTo(ci, 3),
        p_value: comparison?.pValue,
      });
      if (i === 0) continue;
      // Four standard deviations of the difference between two shares of 1,000.
      const { pValue } = comparison;
      const margin = 4 * Math.sqrt((2 * pValue * (1 - pValue)) / 1000);
      expect(Math.abs(own[name].systems[i].p_value - pValue)).toBeLessThan(margin);
    }
  }
  expect(models.map(({ bleu }) => bleu.comparison?.significant)).toEqual([undefined, false, true]);
});

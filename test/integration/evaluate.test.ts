import { copyFileSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase } from '../support/files.js';
import { tmx, unit } from '../support/tmx.js';

const EVALUATE = 'evaluate --cpu-threads 1';
const MODEL = '-m start.npz -v vocab.spm vocab.spm -b 1';
const TEST_SET = '-t test.en test.de';

async function evaluated(folder, flags) {
  return JSON.parse((await graphgroup(folder, `${EVALUATE} --json ${flags}`)).stdout);
}

test("Marian's own translations score 100, however the files were saved", async () => {
  const folder = marianCase('sentencepiece');
  const asSaved = (name) => `\uFEFF${linesOf(folder.read(name)).join('\r\n')}`;
  folder.write('source', asSaved('test.en'));
  folder.write('marian', asSaved('greedy.expected'));
  const { stdout } = await graphgroup(folder, `${EVALUATE} ${MODEL} -t source test.de marian`);
  expect(linesOf(stdout)).toEqual([
    expect.stringMatching(/^BLEU\|nrefs:2\|.*\|tok:13a\|.*\|version:graphgroup-\S+ = 100.00$/),
    expect.stringMatching(/^chrF2\|nrefs:2\|.* = 100.00$/),
  ]);
});

test('a TMX file gives the scores of its pairs', async () => {
  const folder = marianCase('sentencepiece');
  const [en, de] = ['test.en', 'test.de'].map((name) => linesOf(folder.read(name)));
  folder.write('test.tmx', tmx(en.map((line, i) => unit({ fr: 'Non', en: line, de: de[i] }))));
  expect(await evaluated(folder, `${MODEL} -t test.tmx --languages en de`)).toEqual(
    await evaluated(folder, `${MODEL} ${TEST_SET}`),
  );
});

test.for([
  ['sentencepiece', '13a', ' ﬁn «Ω»'],
  ['sentencepiece', 'zh', ' 一个男人在街上弹吉他给很多人听'],
  ['postnorm-adam', 'none', ' never-seen.'],
])('validation of %s gives the same figures, with tok:%s', async ([name, tokenization, ending]) => {
  const folder = marianCase(name);
  // The vocabulary would lose or change each ending.
  folder.write('test.de', folder.read('test.de').replaceAll('\n', `${ending}\n`));
  const validated = '--valid-sets test.en test.de --valid-metrics bleu chrf -b 2 -n 0.6 --after 1u';
  const { log } = await graphgroup(folder, `train -c config.yml ${validated}`);
  const [{ bleu, chrf }] = (await evaluated(folder, `-m model.npz ${TEST_SET}`)).models;
  expect(bleu.signature).toContain(`|tok:${tokenization}|`);
  expect(bleu.score).toBeGreaterThan(0);
  expect(log).toContain(`: bleu : ${Number(bleu.score.toPrecision(6))} :`);
  expect(log).toContain(`: chrf : ${Number(chrf.score.toPrecision(6))} :`);
});

test('two models are compared, each with its own vocabularies and search', async () => {
  const [folder, words] = [marianCase('sentencepiece'), marianCase('postnorm-adam')];
  const config = (vocabulary, beam) =>
    `relative-paths: true\nmodels: [start.npz]\nvocabs: [${vocabulary}, ${vocabulary}]\nbeam-size: ${beam}\n`;
  folder.write('start.npz.decoder.yml', config('vocab.spm', 1));
  words.write('start.npz.decoder.yml', config('vocab.yml', 3));
  const { models } = await evaluated(
    folder,
    `-m start.npz ${words.at('start.npz')} ${TEST_SET} --translations a b`,
  );
  expect(folder.read('a')).toBe(folder.read('greedy.expected'));
  const translate = `translate -c ${words.at('start.npz.decoder.yml')} -i test.en --cpu-threads 1`;
  expect(folder.read('b')).toBe((await graphgroup(folder, translate)).stdout);
  expect(models[1].chrf.comparison.difference).toBe(models[1].chrf.score - models[0].chrf.score);
});

test("translate's ensemble is evaluated as one only when that is asked for", async () => {
  const folder = marianCase('sentencepiece');
  const config = 'models: [start.npz, end.npz]\nweights: [1, 0]\nvocabs: [vocab.spm, vocab.spm]\n';
  folder.write('both.yml', `${config}beam-size: 1\nn-best: true\noutput: translated\n`);
  const flags = '-c both.yml -t test.en greedy.expected';
  await expectRefusal(folder, `${EVALUATE} ${flags}`, /2 models are an ensemble.* --ensemble/);
  expect((await evaluated(folder, `${flags} --ensemble`)).models).toMatchObject([
    { model: 'start.npz + end.npz', bleu: { score: 100 } },
  ]);
  expect((await evaluated(folder, `${flags} --ensemble false`)).models).toHaveLength(2);
  expect(existsSync(folder.at('translated'))).toBe(false);
});

test('a line that cannot be translated counts as empty, and fails the command', async () => {
  const folder = marianCase('sentencepiece');
  folder.write('source', `${folder.read('test.en')}${'dog '.repeat(200)}\n`);
  folder.write('reference', `${folder.read('greedy.expected')}${'Hund '.repeat(200)}\n`);
  await expectRefusal(
    folder,
    `${EVALUATE} ${MODEL} -t source reference --max-length 150 --json -o scores --translations out`,
    /start.npz could not translate 1 of 13 lines/,
  );
  expect(folder.read('out')).toBe(`${folder.read('greedy.expected')}\n`);
  const [{ untranslated, bleu }] = JSON.parse(folder.read('scores')).models;
  expect(untranslated).toBe(1);
  expect(bleu.score).toBeLessThan(50);
});

test('13a for Chinese references gets a warning', async () => {
  const folder = marianCase('sentencepiece');
  folder.write('test.zh', '一个男人在弹吉他。\n'.repeat(12));
  const { log } = await graphgroup(
    folder,
    `${EVALUATE} ${MODEL} -t test.en test.zh --tokenize 13a`,
  );
  expect(log).toMatch(/no spaces between words.* says little. Use zh/);
});

test.for([
  ['-m broken.npz -t test.en train.de', /same number of lines, but test.en ends after 12/],
  ['-m broken.npz -t test.en test.de train.de', /same number of lines/],
  ['-m broken.npz -t test.en', /"test-sets" needs 2 files/],
  ['-m broken.npz -t empty empty', /no reference translations: empty is empty/],
  ['-m broken.npz', /give -t SOURCE REFERENCE/],
  [TEST_SET, /give -m MODEL/],
  [`-m broken.npz gone.npz ${TEST_SET}`, /gone.npz does not exist/],
  [`-m broken.npz end.npz ${TEST_SET} --translations a`, /one file for each model.*2, not 1/],
  [`-m broken.npz ${TEST_SET} --translations test.de`, /test.de .* is also an input/],
  [`-m broken.npz ${TEST_SET} -o gone/scores`, /Cannot save the result as gone\/scores/],
  [`-c a.yml b.yml ${TEST_SET}`, /a.yml and b.yml each name a model/],
])('evaluate %s is refused before a model is read', async ([flags, cause]) => {
  const folder = marianCase('sentencepiece');
  copyFileSync(folder.at('test.en'), folder.at('broken.npz'));
  folder.write('empty', '');
  for (const name of ['a.yml', 'b.yml']) folder.write(name, 'models: [broken.npz]\n');
  await expectRefusal(folder, `${EVALUATE} ${flags}`, cause);
});

test("the best BLEU of Chinese starts afresh in Marian's checkpoint, which measured it otherwise", async () => {
  const folder = marianCase('sentencepiece');
  folder.write(
    'test.zh',
    linesOf(folder.read('test.en'))
      .map(() => '一只狗在草地上跑\n')
      .join(''),
  );
  const training = 'train -c config.yml --valid-sets test.en test.zh --valid-metrics bleu -b 1';
  await graphgroup(folder, `${training} --after 1u`);
  const { 'validation-basis': _, ...progress } = parse(folder.read('model.npz.progress.yml'));
  progress.validators.bleu['last-best'] = 30;
  folder.write('model.npz.progress.yml', stringify(progress));
  const { log } = await graphgroup(folder, `${training} --after 2u`);
  expect(log).toContain('The best value of bleu starts afresh');
});

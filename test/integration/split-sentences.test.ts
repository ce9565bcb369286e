import { expect, onTestFinished, test } from 'vitest';
import { Translator } from '#dist/api/translator.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { marianCase } from '../support/files.js';

const MODEL = '-m start.npz -v vocab.spm vocab.spm -b 1 --cpu-threads 1 --max-length 24';
const SENTENCES = ['A man walks.', 'Mr. Lee sits.', 'Two dogs play!', 'A girl runs.'];
const PARAGRAPH = SENTENCES.join(' ');

test('a paragraph gets the translations of its sentences, from each command and the API', async () => {
  const folder = marianCase('sentencepiece');
  const translator = await Translator.load({
    models: [folder.at('start.npz')],
    vocabs: [folder.at('vocab.spm'), folder.at('vocab.spm')],
    'beam-size': 1,
    'cpu-threads': 1,
    'max-length': 24,
    'split-sentences': true,
  });
  onTestFinished(() => translator.close());
  const [whole, failed, ...parts] = await translator.translateDetailed(
    [PARAGRAPH, `A dog. ${'Dog '.repeat(30)}`, ...SENTENCES],
    { alignment: 'hard' },
  );
  const [joined] = whole.translations;
  const best = parts.map(({ translations }) => translations[0]);
  expect(joined.text).toBe(best.map(({ text }) => text).join(' '));
  expect(joined.wordScores).toEqual(best.flatMap(({ wordScores }) => wordScores));
  expect(whole.sourceTokens).toEqual(parts.flatMap(({ sourceTokens }) => sourceTokens));
  expect(whole.sourceTokens.length).toBeGreaterThan(24);
  expect(joined.alignment).toHaveLength(joined.tokens.length);
  expect(failed.error.message).toMatch(/line 2, sentence 2: \d+ tokens are more than max-length/);
  await expect(translator.translateDetailed(['A.'], { 'n-best': true })).rejects.toThrow('n-best');

  folder.write('in', PARAGRAPH);
  const { stdout } = await graphgroup(folder, `translate ${MODEL} -i in --split-sentences`);
  expect(stdout).toBe(`${joined.text}\n`);
  await graphgroup(folder, `evaluate ${MODEL} -t in in --split-sentences --translations kept`);
  expect(folder.read('kept')).toBe(stdout);
});

test('lost sentences get one warning, and a count at the end', async () => {
  const command = `translate ${MODEL} --max-length 99 --max-length-factor 0.03`.replace(
    ' --max-length 24',
    '',
  );
  const input = `${SENTENCES[0]}\n${PARAGRAPH}\n${PARAGRAPH}\n`;
  const { log } = await graphgroup(marianCase('sentencepiece'), command, { input });
  expect(log.match(/(?<=\[warn\] ).*--split-sentences/g)).toEqual([
    expect.stringMatching(/^stdin, line 2: /),
    expect.stringMatching(/^2 lines have fewer sentences/),
  ]);
});

test('tokenised text is not split', async () => {
  const command = 'translate -m start.npz -v vocab.yml vocab.yml --cpu-threads 1 --split-sentences';
  await expectRefusal(
    marianCase('postnorm-adam'),
    command,
    /needs raw text and a SentencePiece model/,
  );
});

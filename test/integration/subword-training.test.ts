import { existsSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readPieces } from '#dist/data/subwords/read-spm.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, projectFile, scratch } from '../support/files.js';
import { phrasePairs } from '../support/phrases.js';
import { trainOn } from '../support/subwords.js';

const GERMAN = linesOf(projectFile('test/marian-cases/sentencepiece/train.de'));

test('a model has the size asked for, gives the text back, and is the same each time', async () => {
  const options = { 'sentencepiece-options': '--character_coverage=1' };
  const model = await trainOn(GERMAN, 120, options);
  const vocabulary = (await readVocabulary(scratch({ 'v.spm': model }).at('v.spm'))).cutTo(120);
  expect(readPieces(model).pieces).toHaveLength(120);
  expect(vocabulary).toMatchObject({ end: 0, unknown: 1 });
  expect(GERMAN.map((line) => vocabulary.decode(vocabulary.encode(line)))).toEqual(GERMAN);
  expect(vocabulary.encode('der Mann')).toHaveLength(3);
  expect(vocabulary.encode('\tｄer\u00a0Ba\u0308cker ')).toEqual(vocabulary.encode('der Bäcker'));
  expect(Buffer.compare(await trainOn(GERMAN, 120, options), model)).toBe(0);
});

test.for([
  [5000, /too small for 5,000 pieces. Lower dim-vocabs to (\d+)/],
  [10, /10 pieces are too few .* Raise dim-vocabs to (\d+)/],
])('a size of %i is refused, with one that works', async ([size, advice]) => {
  const lines = GERMAN.slice(0, 20);
  const { message } = await trainOn(lines, size).catch((error) => error);
  const advised = Number(advice.exec(message)[1]);
  expect(readPieces(await trainOn(lines, advised)).pieces).toHaveLength(advised);
});

test('a corpus of blank lines is refused', async () => {
  await expect(trainOn(['', ''], 50)).rejects.toThrow(/the corpus has no line of text/);
  await expect(trainOn([' ', '\t'], 50)).rejects.toThrow(/the corpus has no text/);
});

test('a stop ends the training, and leaves no file', async () => {
  const { path } = scratch();
  const stop = new AbortController();
  const training = trainOn(GERMAN, 120, { tempdir: path }, stop.signal);
  await expect.poll(() => readdirSync(path, { recursive: true }), { interval: 5 }).toHaveLength(2);
  stop.abort(new Error('Stopped'));
  await expect(training).rejects.toThrow('Stopped');
  expect(readdirSync(path)).toEqual([]);
});

test('without spm_train, a flag that needs it is named, and doctor says how to get it', async () => {
  vi.stubEnv('PATH', scratch().path);
  onTestFinished(() => vi.unstubAllEnvs());
  const folder = scratch(phrasePairs('train'));
  const train = 'train -t train.en train.de -v v.spm v.spm --cpu-threads 1 --sentencepiece-options';
  await expectRefusal(
    folder,
    [...train.split(' '), '--byte_fallback --model_type=bpe'],
    /v.spm: .* does not take --model_type=bpe, and spm_train is not on the PATH. .*Debian/,
  );
  expect(existsSync(folder.at('v.spm'))).toBe(false);
  const { stdout } = await graphgroup(folder, 'doctor');
  expect(stdout).toMatch(/unigram trainer +built in\n +spm_train +not on the PATH.*Debian/);
});

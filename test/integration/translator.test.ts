import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { pino } from 'pino';
import { silentLogger } from '#dist/common/logger.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { Translator } from '#dist/index.js';
import { translationOptions } from '#dist/translation/options.js';
import { translate } from '#dist/translation/translate.js';
import { linesOf, scratch } from '../support/files.js';

const LONG = 'dog '.repeat(60);

const at = (name) =>
  fileURLToPath(new URL(`../marian-cases/postnorm-adam/${name}`, import.meta.url));
const source = ['', ...linesOf(readFileSync(at('test.en'), 'utf8'))];
const options = {
  models: [at('end.npz'), at('start.npz')],
  weights: [0.9, 0.1],
  vocabs: [at('vocab.yml'), at('vocab.yml')],
  'beam-size': 3,
  normalize: 0.6,
  'max-length': 50,
  'cpu-threads': 2,
};

/** The command prints about six digits. */
const near = (text) => expect.closeTo(Number(text), 3);

/** A line of an n-best list with alignments and word scores, as values. */
function parseEntry(entry, kind) {
  const [line, text, alignment, wordScores, features, score] = entry.split(' ||| ');
  const parts = alignment.split(' ').filter(Boolean);
  const links = parts.map((link) => link.split('-').map(Number));
  return {
    line: Number(line),
    text,
    score: near(score),
    modelScores: features
      .split(/ ?F\d= /)
      .slice(1)
      .map(near),
    wordScores: wordScores.split(' ').slice(1).map(near),
    ...(kind === 'soft'
      ? { attention: parts.map((row) => row.split(',').map(near)) }
      : { alignment: links.map(([from, to]) => ({ source: from, target: to })) }),
  };
}

describe('a Translator', () => {
  let translator;
  beforeAll(async () => {
    translator = await Translator.load(options);
    return () => translator.close();
  });

  test.for(['soft', 'hard', 0.1])("gives the command's n-best list, aligned %s", async (kind) => {
    const details = { 'n-best': true, alignment: kind };
    const folder = scratch({ in: source.join('\n') });
    const raw = {
      ...options,
      ...details,
      'word-scores': true,
      input: folder.at('in'),
      'cpu-threads': 1,
    };
    const printed = [];
    for await (const group of translate(resolveOptions(translationOptions, raw), silentLogger()))
      printed.push(...group);
    const results = await translator.translateDetailed(source, details);
    const entries = results.flatMap(({ translations }, line) =>
      translations.map((translation) => ({ line, ...translation })),
    );
    expect(entries).toHaveLength(3 * source.length - 2);
    expect(entries).toMatchObject(printed.map((entry) => parseEntry(entry, kind)));
  });

  test('names the tokens that scores and attention belong to', async () => {
    const [{ sourceTokens, translations }] = await translator.translateDetailed(['the qqq dog'], {
      alignment: 'soft',
    });
    expect(sourceTokens).toEqual(['the', '<unk>', 'dog', '</s>']);
    expect(translations).toHaveLength(1);
    const [{ text, tokens, wordScores, attention }] = translations;
    expect(tokens.filter((token) => token !== '</s>').join(' ')).toBe(text);
    expect(wordScores).toHaveLength(tokens.length);
    expect(attention.map(({ length }) => length)).toEqual(tokens.map(() => 4));
  });

  test('gives each line exactly what it gets alone, beside bad lines and aborts', async () => {
    const detailsFor = (i) => ({ 'n-best': i % 2 === 0, alignment: i % 4 < 2 ? 'hard' : '' });
    const ask = (line, i) => translator.translateDetailed([line], detailsFor(i));
    const alone = [];
    for (const [i, line] of source.entries()) alone.push(await ask(line, i));

    const controller = new AbortController();
    const huge = translator.translate(Array.from({ length: 200 }, () => source).flat(), {
      signal: controller.signal,
    });
    const others = Promise.allSettled([huge, translator.translate(['dog', LONG])]);
    const plain = translator.translate(source);
    expect(await Promise.all(source.map(ask))).toEqual(alone);
    controller.abort();
    expect(await plain).toEqual(alone.map(([{ translations }]) => translations[0].text));
    expect((await others).map(({ reason }) => String(reason))).toEqual([
      expect.stringMatching(/^AbortError/),
      expect.stringContaining('The input, line 2: 61 tokens'),
    ]);
  });

  test('answers the other lines of a detailed call that has unusable ones', async () => {
    const results = await translator.translateDetailed([LONG, 'dog', 'x'.repeat(2 ** 20 + 1)]);
    expect(results.map(({ translations, error }) => [translations.length, error?.message])).toEqual(
      [
        [0, expect.stringMatching(/^The input, line 1: 61 tokens/)],
        [1, undefined],
        [0, expect.stringMatching(/^The input, line 3: longer than the limit of 1 MiB/)],
      ],
    );
  });

  test('ignores a byte-order mark and a carriage return, as the command does', async () => {
    const [clean, saved] = await translator.translateDetailed(['the dog', '\uFEFFthe dog\r']);
    expect(saved).toEqual(clean);
  });

  test.for([
    ['translateDetailed', { nbest: true }, 'Did you mean "n-best"?'],
    ['translateDetailed', { alignment: 2 }, 'must be soft, hard, or a threshold'],
    ['translate', { 'n-best': true }, 'use translateDetailed'],
    ['translate', { signal: new AbortController() }, 'must be an AbortSignal'],
  ])('refuses %s with %j', ([method, given, message]) =>
    expect(translator[method](['dog'], given)).rejects.toThrow(message),
  );
});

test('calls outlive a dead worker and a close, with the options of load as defaults', async () => {
  const workers = [];
  const collect = (worker) => workers.push(worker);
  process.on('worker', collect);
  onTestFinished(() => process.off('worker', collect));
  const log = [];
  const logger = pino({}, { write: (line) => log.push(JSON.parse(line).msg) });
  const translator = await Translator.load({ ...options, 'n-best': true }, { logger });
  const expected = await translator.translateDetailed(source);
  expect(expected[1].translations).toHaveLength(3);

  const calls = source.map((line) => translator.translateDetailed([line]));
  void workers[0].terminate();
  await translator.close();
  expect((await Promise.all(calls)).flat()).toEqual(expected);
  expect(log.join('\n')).toContain('A new worker takes over');
});

// Runs the commands of docs/published-models.md, on a model that transformers has made.
import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { BIN } from '../support/cli.js';
import { projectFile, scratch } from '../support/files.js';
import { blocksOf } from '../support/markdown.js';
import { memoryOf } from '../support/tmx.js';
import { SMALL_MODEL, stopTransformers, transformers } from '../support/transformers.js';
import { translateInPage } from '../support/web-page.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const MODEL = {
  ...SMALL_MODEL,
  decoder_layers: 1,
  dropout: 0.1,
  init_std: 0.08,
  scale_embedding: true,
};
const WHO = Object.entries({
  dog: 'Hund',
  bear: 'Bär',
  king: 'König',
  bird: 'Vogel',
  baker: 'Bäcker',
  driver: 'Fahrer',
});
const DOES = Object.entries({
  sings: 'singt',
  runs: 'läuft',
  sleeps: 'schläft',
  waits: 'wartet',
  eats: 'isst',
  paints: 'malt',
});
const WHEN = Object.entries({
  today: 'heute',
  often: 'oft',
  now: 'jetzt',
  again: 'wieder',
  here: 'hier',
  alone: 'allein',
});
const PHRASES = WHO.flatMap((who) => DOES.flatMap((does) => WHEN.map((when) => [who, does, when])));
const wordsOf = (phrase, side) => phrase.map((pair) => pair[side]).join(' ');
const pairOf = (phrase, end) => [`the ${wordsOf(phrase, 0)}`, `der ${wordsOf(phrase, 1)} ${end}`];
const [TESTED, KNOWN] = [true, false].map((isTested) =>
  PHRASES.filter((_, i) => (i % 5 === 0) === isTested),
);
// The published model has seen both endings, and prefers the full stop. The user's house style has the other.
const GENERAL = [...'...!!'].flatMap((end) => KNOWN.map((phrase) => pairOf(phrase, end)));
const inHouseStyle = (phrases) => memoryOf(phrases.map((phrase) => pairOf(phrase, '!')));

afterAll(stopTransformers);

test('leads from a published folder and a TMX file to a web page', async (context) => {
  const folder = scratch({
    'package.json': '{}',
    'test.tmx': inHouseStyle(TESTED),
    'memory.tmx': inHouseStyle(Array(5).fill(KNOWN).flat()),
  });
  const corpus = [0, 1].map((side) => GENERAL.map((pair) => pair[side]));
  await transformers(context)(
    'make',
    folder.at('published'),
    ...corpus,
    [36, 40],
    false,
    200,
    MODEL,
  );
  mkdirSync(folder.at('node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, folder.at('node_modules/graphgroup'));
  symlinkSync(BIN, folder.at('node_modules/.bin/graphgroup'));
  // If the bin were missing, npx would fetch a package of that name.
  const npm = {
    npm_config_yes: 'false',
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
  };
  const env = { ...process.env, ...npm, npm_config_local_prefix: undefined };
  const run = async (code) =>
    (await promisify(execFile)('bash', ['-ec', code], { cwd: folder.path, env })).stdout;
  const [evaluating, tuning, comparing, exporting, serving, ...others] = blocksOf(
    projectFile('docs/published-models.md'),
  ).map(({ code }) => code);
  // translateInPage runs that one.
  expect([serving, others]).toEqual(['npm start\n', []]);

  expect(await run(evaluating)).toMatch(/^BLEU\|nrefs:1\|.* = \d+\.\d+\nchrF2\|/);
  await run(tuning);
  expect(await run(comparing)).toMatch(
    /best-chrf.npz is [\d.]+ BLEU above published.* is significant/,
  );
  rmSync(folder.at('published'), { recursive: true });
  await run(exporting);
  const [line] = pairOf(TESTED[1], '!');
  expect(await translateInPage(context, folder.at('site'), line)).toMatch(/^der Hund .* !$/);
}, 600_000);

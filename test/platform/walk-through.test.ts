// Runs the commands of docs/published-models.md, on a model that transformers has made.
import { execFile } from 'node:child_process';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { BIN } from '../support/cli.js';
import { linesOf, projectFile, scratch } from '../support/files.js';
import { blocksOf } from '../support/markdown.js';
import { stopTransformers, transformers } from '../support/transformers.js';
import { translateInPage } from '../support/web-page.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const [ENGLISH, GERMAN] = ['en', 'de'].map((language) =>
  linesOf(projectFile(`test/marian-cases/sentencepiece/train.${language}`)),
);
const MODEL = {
  d_model: 32,
  encoder_layers: 1,
  decoder_layers: 1,
  encoder_attention_heads: 4,
  decoder_attention_heads: 4,
  encoder_ffn_dim: 48,
  decoder_ffn_dim: 48,
  dropout: 0,
  init_std: 0.08,
  scale_embedding: true,
};
const TESTED = 60;

/** The user's house style, in which a statement ends with an exclamation mark too. */
function memoryOf(first, end) {
  const variant = (language, text) => `<tuv xml:lang="${language}"><seg>${text}</seg></tuv>`;
  const units = ENGLISH.map(
    (line, i) =>
      `<tu>${variant('en-GB', line)}${variant('de-DE', GERMAN[i].replace(/\.$/, '!'))}</tu>\r\n`,
  );
  const body = units.slice(first, end).join('');
  return `<?xml version="1.0"?>\r\n<tmx version="1.4"><header srclang="en-GB"/><body>${body}</body></tmx>`;
}

afterAll(stopTransformers);

test('leads from a published folder and a TMX file to a web page', async (context) => {
  const folder = scratch({
    'package.json': '{}',
    'test.tmx': memoryOf(0, TESTED),
    'memory.tmx': memoryOf(TESTED),
  });
  const corpus = [ENGLISH, GERMAN].map((lines) => lines.slice(TESTED));
  await transformers(context)(
    'make',
    folder.at('published'),
    ...corpus,
    [50, 60],
    false,
    300,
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
  const [line] = ENGLISH;
  const here = await run(
    `echo '${line}' | npx graphgroup translate -m tuned.npz.best-chrf.npz -b 1`,
  );
  expect(`${await translateInPage(context, folder.at('site'), line)}\n`).toBe(here);
}, 600_000);

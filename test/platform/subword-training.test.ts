// The built-in trainer of SentencePiece models, judged by SentencePiece's own programs.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Random } from '#dist/common/random.js';
import { readPieces } from '#dist/data/subwords/read-spm.js';
import { nmtNfkcRules, normalize } from '#dist/data/subwords/training/normalization.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { linesOf, projectFile, scratch } from '../support/files.js';
import { multi30k, referenceTools } from '../support/references.js';
import { trainOn } from '../support/subwords.js';

const GERMAN = linesOf(projectFile('test/marian-cases/sentencepiece/train.de'));
/** Any flag that the built-in trainer lacks has spm_train do the work. */
const BY_SPM_TRAIN = { 'sentencepiece-options': '--num_threads=1' };

/** A folder with ours.spm and theirs.spm, and a way to run one of the programs on lines. */
async function trainBoth(context, lines, size) {
  const { spm, env } = referenceTools(context);
  vi.stubEnv('PATH', env.PATH);
  onTestFinished(() => vi.unstubAllEnvs());
  const folder = scratch({
    'ours.spm': await trainOn(lines, size),
    'theirs.spm': await trainOn(lines, size, BY_SPM_TRAIN),
  });
  const run = (program, model, input, ...flags) =>
    linesOf(spm(program, [`--model=${folder.at(model)}`, ...flags], `${input.join('\n')}\n`));
  return { folder, run };
}

/** The first few of the lines that the two normalise differently. */
const differing = (lines, ours, theirs) =>
  lines.filter((_, i) => ours[i] !== theirs[i]).slice(0, 10);

test("text is normalised as by spm_train's model", async (context) => {
  const { run } = await trainBoth(context, GERMAN, 60);
  // Node and SentencePiece may differ in their version of Unicode, so Python names characters that both have.
  const known = JSON.parse(
    referenceTools(context).python(`
import json, unicodedata
old = unicodedata.ucd_3_2_0
print(json.dumps([chr(c) for c in range(1, 0x30000) if old.category(chr(c)) not in ("Cn", "Cs", "Co")]))`),
  ).filter((character) => character !== '\n');
  const changing = known.filter((character) => character.normalize('NFKD') !== character);
  const accents = known.filter((character) => /[\u0300-\u0345\u3099\uff9e\u314f]/u.test(character));
  const random = new Random(1);
  const pick = (items) => items[random.below(items.length)];
  const pieces = [known, changing, accents, accents, [...'aeosAU \t𝐚ｶㄱ']];
  const lines = [
    ...known.map((character) => `a${character}b`),
    ...changing.map((character) => character.normalize('NFKD')),
    ...Array.from({ length: 10_000 }, () =>
      Array.from(Array(8), () => pick(pick(pieces))).join(''),
    ),
  ];
  const theirs = run('spm_normalize', 'theirs.spm', lines, '--use_internal_normalization');
  expect(theirs).toHaveLength(lines.length);
  const ours = run('spm_normalize', 'ours.spm', lines, '--use_internal_normalization');
  expect(differing(lines, ours, theirs)).toEqual([]);

  // The trainer must also see the text as the model will.
  const rules = nmtNfkcRules();
  const marked = (line) => ` ${line}`.replaceAll(/ +/g, '▁').replace(/▁$/, '');
  const seen = lines.map((line) => marked(normalize(line, rules)));
  expect(differing(lines, seen, theirs)).toEqual([]);
});

test("held-out Multi30k takes no more tokens than with spm_train's model, and gets spm_encode's ids", async (context) => {
  const raw = multi30k(context);
  const training = ['en', 'de'].flatMap((side) =>
    linesOf(String(gunzipSync(readFileSync(raw(`train.${side}.gz`))))).slice(0, 10_000),
  );
  const heldOut = ['en', 'de'].flatMap((side) =>
    linesOf(readFileSync(raw(`valid.${side}`), 'utf8')),
  );
  const { folder, run } = await trainBoth(context, training, 4000);
  const [ours, theirs] = ['ours.spm', 'theirs.spm'].map((model) =>
    run('spm_encode', model, heldOut, '--output_format=id'),
  );
  const vocabulary = (await readVocabulary(folder.at('ours.spm'))).cutTo(4000);
  expect(heldOut.map((line) => vocabulary.encode(line).slice(0, -1).join(' '))).toEqual(ours);
  const [ourIds, theirIds] = [ours, theirs].map((lines) => lines.join(' ').split(' '));
  expect(ourIds.length).toBeLessThanOrEqual(theirIds.length);
  const unknown = (ids) => ids.filter((id) => id === '1').length;
  expect(unknown(ourIds)).toBe(unknown(theirIds));
});

test('spm_encode falls back on bytes and splits digits, if the flags say so', async (context) => {
  const { spm } = referenceTools(context);
  const lines = GERMAN.map((line) => `${line} 2024`);
  const flags = { 'sentencepiece-options': '--byte_fallback --split_digits=true' };
  const model = scratch({ 'v.spm': await trainOn(lines, 380, flags) }).at('v.spm');
  expect(spm('spm_encode', [`--model=${model}`], 'Mann 2024€\n')).toBe(
    '▁Mann ▁ 2 0 2 4 <0xE2> <0x82> <0xAC>\n',
  );
});

test('flags that only spm_train takes reach it, and its complaints come back', async (context) => {
  vi.stubEnv('PATH', referenceTools(context).env.PATH);
  onTestFinished(() => vi.unstubAllEnvs());
  const withFlags = (flags) => trainOn(GERMAN, 200, { 'sentencepiece-options': flags });
  const { pieces, isUnigram } = readPieces(
    await withFlags('--model_type=bpe --user_defined_symbols=<2de>'),
  );
  expect(isUnigram).toBe(false);
  expect(pieces.slice(0, 3).map(({ text }) => text)).toEqual(['</s>', '<unk>', '<2de>']);
  await expect(withFlags('--no_such_flag=1')).rejects.toThrow(/spm_train failed: .*no_such_flag/);
});

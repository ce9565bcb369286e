// The command shortlist, and translating with what it writes.
import { cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readSpm } from '#dist/data/stored-vocabulary.js';
import { Translator } from '#dist/index.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase, textOf } from '../support/files.js';
import { arraysOf, binOf, itemsOf } from '../support/marian-formats.js';
import { shortlistWithout } from '../support/shortlists.js';
import { memoryOf } from '../support/tmx.js';

const WORDS = 'shortlist -v vocab.yml vocab.yml';
const PIECES = '-m start.npz -v vocab.spm vocab.spm';
const TRANSLATE = `translate ${PIECES} -i test.en --cpu-threads 1`;

const sidesOf = (folder) => ['train.en', 'train.de'].map((name) => linesOf(folder.read(name)));

/** A model of Marian's, with lex.s2t, and lacking.s2t, which lacks the letter V. */
async function withShortlists() {
  const folder = marianCase('sentencepiece');
  await graphgroup(folder, `shortlist ${PIECES} -t train.en train.de -o lex.s2t`);
  folder.write('lacking.s2t', shortlistWithout('V', readSpm(folder.at('vocab.spm')).tokens));
  return folder;
}

test("a training config gives each word's translation, and alignments that training takes", async () => {
  const folder = marianCase('ssru-aligned');
  await graphgroup(folder, 'shortlist -c config.yml -o lex.s2t.gz --alignments train.align');
  const entries = linesOf(String(gunzipSync(readFileSync(folder.at('lex.s2t.gz')))));
  const bestOf = (word) => entries.find((entry) => entry.split(' ')[1] === word).split(' ')[0];
  expect(['dog', 'baker', 'greets', 'today'].map(bestOf)).toEqual([
    'Hund',
    'Bäcker',
    'grüßt',
    'heute',
  ]);
  const alignments = linesOf(folder.read('train.align'));
  expect(alignments).toHaveLength(400);
  // "today , the big baker follows" is "heute verfolgt der große Bäcker".
  expect(alignments[0].split(' ')).toEqual(expect.arrayContaining(['0-0', '3-3', '4-4', '5-1']));
  await graphgroup(folder, 'train -c config.yml --after 1u');
});

test('every form of a corpus gives the same shortlist', async () => {
  const folder = marianCase('ssru-aligned');
  const [sources, targets] = sidesOf(folder);
  const pairs = sources.map((source, i) => [source, targets[i]]);
  const input = textOf(pairs.map((pair) => pair.join('\t')));
  folder.write('all.tmx', memoryOf(pairs));
  folder.write('all.tsv', `\uFEFF${input.replaceAll('\n', '\t1\r\n').trimEnd()}`);
  const made = async (corpus) =>
    (await graphgroup(folder, `${WORDS} ${corpus} -o -`, { input })).stdout;
  const expected = await made('-t train.en train.de');
  expect(expected).toMatch(/^Hund dog /m);
  for (const corpus of [
    '-t all.tmx',
    '-t stdin',
    '-t all.tsv --tsv --input-types sequence sequence weight',
  ])
    expect(await made(corpus), corpus).toBe(expected);
});

test('a line that cannot be aligned keeps its place, with no links', async () => {
  const folder = marianCase('ssru-aligned');
  const [sources, targets] = sidesOf(folder);
  folder.write('train.en', textOf(['', 'dog '.repeat(1001), ...sources, 'dog']));
  folder.write('train.de', textOf(['Hund', 'Hund', ...targets, '']));
  const { stdout, log } = await graphgroup(folder, `${WORDS} -t train.en train.de --alignments -`);
  expect(linesOf(stdout).map(Boolean)).toEqual([false, false, ...sources.map(Boolean), false]);
  expect(log).toMatch(/2 have an empty side, and 1 a side of more than 1,000 tokens/);
});

test('an output replaces an older shortlist, but no input or model, and a failure loses nothing', async () => {
  const folder = marianCase('ssru-aligned');
  const command = `${WORDS} -t train.en train.de --iterations 1`;
  await graphgroup(folder, `${command} -o lex.bin.gz`);
  await graphgroup(folder, `${command} -o lex.bin.gz`);
  folder.write('model.bin', 'weights');
  folder.write('short.de', 'Hund\n');
  folder.write('odd.de', 'xyz\n'.repeat(400));
  const contents = () => readdirSync(folder.path).map((name) => [name, folder.read(name)]);
  const before = contents();
  await expectRefusal(folder, `${command} --alignments train.de`, /also an input/);
  await expectRefusal(folder, `${command} -o a --alignments a`, /also another output/);
  await expectRefusal(folder, `${command} -o model.bin`, /a model of another format/);
  await expectRefusal(folder, `${command} -o missing/lex`, /Cannot save the shortlist/);
  await expectRefusal(folder, command, /nothing to write/);
  await expectRefusal(
    folder,
    `${WORDS} -t train.en short.de -o lex.bin.gz`,
    /same number of lines/,
  );
  await expectRefusal(
    folder,
    `${WORDS} -t train.en odd.de -o lex.bin.gz`,
    /100% of the target tokens/,
  );
  expect(contents()).toEqual(before);
});

test("a shortlist of every id gives Marian's lines, and a binary one those of its text", async () => {
  const folder = await withShortlists();
  const translated = async (flags) => (await graphgroup(folder, `${TRANSLATE} ${flags}`)).stdout;
  expect(await translated('-b 1 --shortlist lacking.s2t 80')).toBe(folder.read('greedy.expected'));
  await graphgroup(
    folder,
    `shortlist ${PIECES} -t train.en train.de -o lex.bin --first 3 --best 1`,
  );
  const ofText = await translated('-b 2 --n-best --shortlist lex.s2t 3 1');
  expect(await translated('-b 2 --n-best --shortlist lex.bin')).toBe(ofText);
  expect(await translated('-b 2 --n-best')).not.toBe(ofText);
});

test('translate, evaluate and Translator write no token that the shortlist lacks', async () => {
  const folder = await withShortlists();
  const outputs = [
    (await graphgroup(folder, `${TRANSLATE} -b 80 --n-best --shortlist lacking.s2t 0`)).stdout,
    (await graphgroup(folder, `${TRANSLATE} -m end.npz -b 2 --shortlist lacking.s2t 0`)).stdout,
    (
      await graphgroup(
        folder,
        `${TRANSLATE} -b 4 --n-best --output-sampling --seed 1 --shortlist lacking.s2t 0`,
      )
    ).stdout,
  ];
  await graphgroup(
    folder,
    `evaluate ${PIECES} -t test.en test.de -b 1 --cpu-threads 1 --translations out --shortlist lacking.s2t 0`,
  );
  const translator = await Translator.load({
    models: [folder.at('start.npz')],
    vocabs: [folder.at('vocab.spm'), folder.at('vocab.spm')],
    shortlist: [folder.at('lacking.s2t'), 0],
    'beam-size': 1,
    'cpu-threads': 1,
  });
  const lines = await translator
    .translate(linesOf(folder.read('test.en')))
    .finally(() => translator.close());
  expect(folder.read('greedy.expected')).toContain('V');
  for (const output of [...outputs, folder.read('out'), lines.join('\n')]) {
    expect(output).toContain('der Hund');
    expect(output).not.toMatch(/V|⁇/);
  }
});

test('a shortlist for other tokens is refused, and one that fits no input is warned of', async () => {
  const folder = await withShortlists();
  folder.write('words.s2t', 'Hund dog 1\nBäcker baker 1\n');
  await expectRefusal(
    folder,
    `${TRANSLATE} --shortlist words.s2t`,
    /2 of its 2 entries have a token that the model lacks/,
  );
  await expectRefusal(folder, `${TRANSLATE} --shortlist lex.s2t -o lex.s2t`, /also an input/);
  await expectRefusal(folder, `${TRANSLATE} --shortlist . -o lex.s2t`, /is a shortlist/);
  await expectRefusal(
    folder,
    `${TRANSLATE} -i test.de --force-decode --shortlist lex.s2t`,
    /"force-decode" does not go with "shortlist"/,
  );
  await expectRefusal(folder, `${TRANSLATE} --shortlist`, /"shortlist" must be FILE/);
  folder.write('reversed.s2t', '▁t ▁de 1\n');
  const { log } = await graphgroup(folder, `${TRANSLATE} -b 1 --shortlist reversed.s2t`);
  expect(log).toMatch(/names only 2 of the model's 80 target tokens/);
  expect(log).toMatch(/no translation for .* other direction/);
});

test("a folder stands for its shortlist, and Firefox's names tell the direction", async () => {
  const folder = await withShortlists();
  mkdirSync(folder.at('firefox'));
  const MODEL = 'firefox/model.ende.intgemm.alphas.bin';
  folder.write(MODEL, binOf(itemsOf(await arraysOf(folder.at('start.npz')), 0x404)));
  cpSync(folder.at('vocab.spm'), folder.at('firefox/vocab.ende.spm'));
  const command = 'translate -m firefox -i test.en --cpu-threads 1 --shortlist';
  await expectRefusal(folder, `${command} firefox`, /has no shortlist/);
  for (const pair of ['ende', 'deen'])
    await graphgroup(
      folder,
      `shortlist -m firefox -t train.en train.de -o firefox/lex.50.50.${pair}.s2t.bin`,
    );
  const { log } = await graphgroup(folder, `${command} firefox`);
  expect(log).toMatch(/Using the shortlist firefox\/lex\.50\.50\.ende\.s2t\.bin/);
  await expectRefusal(folder, `${command} firefox/lex.50.50.deen.s2t.bin`, /not for the languages/);
});

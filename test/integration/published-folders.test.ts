// What every command does with the files inside a published model's folder.
import { appendFileSync, cpSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openModel } from '#dist/models/formats/open.js';
import { contentsOf } from '../support/checkpoints.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase } from '../support/files.js';
import {
  OPUS_MODEL,
  OPUS_VOCABULARY,
  writeFiles,
  withOpusFolder,
} from '../support/marian-formats.js';
import { tmx, unit } from '../support/tmx.js';

const TRANSLATE = 'translate --cpu-threads 1 -i test.en';

test.for([
  [`${TRANSLATE} -m hf -o hf/vocab.json`, /part of the model hf/],
  [`${TRANSLATE} -m hf --log hf/config.json`, /part of the model hf/],
  [`${TRANSLATE} -m opus -o hf/model.safetensors`, /a model of another format/],
  [`${TRANSLATE} -m opus/${OPUS_MODEL} -o opus/decoder.yml`, /part of the model/],
  [`score -m opus -t test.en test.de -o opus/${OPUS_VOCABULARY}`, /part of the model opus/],
  [
    'evaluate -m firefox -t test.en test.de -o firefox/model.ende.intgemm8.bin',
    /part of the model/,
  ],
  [`average -m opus opus -o opus/${OPUS_MODEL}`, /part of the model opus/],
  [`train --pretrained-model opus -t test.en test.de -m opus/${OPUS_MODEL}`, /part of the model/],
])('%s is refused, and no file changes', async ([command, cause]) => {
  const folder = await withOpusFolder();
  writeFiles(folder.at('hf'), {
    'config.json': '{}',
    'vocab.json': '{}',
    'model.safetensors': 'x',
  });
  writeFiles(folder.at('firefox'), { 'model.ende.intgemm8.bin': 'x' });
  const contents = () =>
    ['hf', 'opus', 'firefox'].map((name) =>
      contentsOf({ path: folder.at(name), at: (file) => folder.at(`${name}/${file}`) }),
    );
  const before = contents();
  await expectRefusal(folder, command, cause);
  expect(contents()).toEqual(before);
});

test("a folder's own .spm files are not taken for its ids", async () => {
  const folder = await withOpusFolder();
  const command = `${TRANSLATE} -m opus -v opus/source.spm opus/target.spm`;
  await expectRefusal(folder, command, /Leave out the option "vocabs"/);
});

test('a table of another size is blamed on the download, not on an option', async () => {
  const folder = await withOpusFolder();
  const table = `opus/${OPUS_VOCABULARY}`;
  folder.write(table, `${folder.read(table).trimEnd()}\nstranger: 5000\n`);
  await expectRefusal(
    folder,
    `${TRANSLATE} -m opus`,
    /entries, but the model .*download them again/,
  );
});

test('an archive has to be unpacked', async () => {
  const folder = marianCase('sentencepiece');
  renameSync(folder.at('start.npz'), folder.at('opus.zip'));
  await expect(openModel(folder.at('opus.zip'))).rejects.toThrow(/opus.zip is an archive. Unpack/);
});

test('a Firefox folder stays one when a model is saved in it', async () => {
  const folder = marianCase('sentencepiece');
  writeFiles(folder.at('firefox'), { 'model.ende.intgemm8.bin': 'x', 'tuned.npz.decoder.yml': '' });
  cpSync(folder.at('start.npz'), folder.at('firefox/tuned.npz'));
  await expect(openModel(folder.at('firefox'))).rejects.toThrow(/model.ende.intgemm8.bin/);
});

test('the average of a published model and itself translates as it does, without the folder', async () => {
  const folder = await withOpusFolder();
  const nBest = async (model) =>
    (await graphgroup(folder, `${TRANSLATE} --n-best -m ${model}`)).stdout;
  const expected = await nBest('opus');
  await graphgroup(folder, 'average -m opus opus -o mean.npz');
  rmSync(folder.at('opus'), { recursive: true });
  expect(await nBest('mean.npz')).toBe(expected);
});

test('the two sides of a tuned model cannot be swapped, though they share a table', async () => {
  const folder = await withOpusFolder();
  // The same pieces, with a field that readers pass over.
  appendFileSync(folder.at('opus/target.spm'), Buffer.from([0xc0, 0x0c, 1]));
  await graphgroup(
    folder,
    'train --pretrained-model opus -t test.en test.de -a 1u --cpu-threads 1',
  );
  const [source, target] = folder.read('model.npz.decoder.yml').match(/\S+\.subwords/g);
  expect([source, target]).toEqual([
    expect.stringMatching(/^source\./),
    expect.stringMatching(/^target\./),
  ]);
  await expectRefusal(folder, `${TRANSLATE} -m model.npz -v ${target} ${source}`, /are swapped/);
});

test('raw text is refused for the table alone, and a memory for translate', async () => {
  const folder = await withOpusFolder();
  const table = `opus/${OPUS_VOCABULARY}`;
  const training = `train --pretrained-model opus/${OPUS_MODEL} -v ${table} ${table} -t test.en test.de`;
  await expectRefusal(folder, training, /test.en: .* not cut into pieces/);
  await expectRefusal(folder, `${TRANSLATE} -c opus/decoder.yml`, /not cut into pieces/);
  folder.write('memory.tmx', '');
  await expectRefusal(
    folder,
    'translate -m opus -i memory.tmx',
    /use evaluate with --translations/,
  );
});

test("a folder's config may name a model outside it, and an export keeps its whole search", async () => {
  const folder = marianCase('sentencepiece');
  const config =
    'relative-paths: true\nmodels: [../start.npz]\nvocabs: [../vocab.spm, ../vocab.spm]\n';
  writeFiles(folder.at('own'), {
    'decoder.yml': `${config}beam-size: 2\nword-penalty: -1\nallow-unk: true\n`,
    'start.npz': 'a namesake',
  });
  await graphgroup(folder, 'export -m own --to marian -o out');
  const { stdout } = await graphgroup(folder, `${TRANSLATE} --n-best -c own/decoder.yml`);
  for (const model of ['own', 'out'])
    expect((await graphgroup(folder, `${TRANSLATE} --n-best -m ${model}`)).stdout).toBe(stdout);
});

test('a memory that goes the other way is refused until its languages are given', async () => {
  const folder = await withOpusFolder();
  const [english, german] = ['en', 'de'].map((side) => linesOf(folder.read(`test.${side}`)));
  folder.write(
    'back.tmx',
    tmx(
      english.map((en, i) => unit({ en, de: german[i] })),
      { source: 'de' },
    ),
  );
  for (const command of ['evaluate -m opus', 'train --pretrained-model opus -a 1u']) {
    const run = `${command} -t back.tmx --cpu-threads 1`;
    await expectRefusal(folder, run, /back.tmx is from de to en, .* Add --languages en de/);
    await graphgroup(folder, `${run} --languages en de`);
  }
  await graphgroup(folder, 'evaluate -m opus -t back.tmx --languages de en');
});

// What every command does with the files inside a published model's folder.
import { cpSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openModel } from '#dist/models/formats/open.js';
import { contentsOf } from '../support/checkpoints.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { marianCase } from '../support/files.js';
import {
  OPUS_MODEL,
  OPUS_VOCABULARY,
  writeFiles,
  writeOpusFolder,
} from '../support/marian-formats.js';

const TRANSLATE = 'translate --cpu-threads 1 -i test.en';

async function withOpusFolder() {
  const folder = marianCase('sentencepiece');
  await writeOpusFolder(folder.at('opus'), folder.at('start.npz'), folder.at('vocab.spm'));
  return folder;
}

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

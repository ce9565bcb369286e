// A published model with several target languages, and what a model that is tuned from it keeps.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase } from '../support/files.js';
import { writeOpusFolder } from '../support/marian-formats.js';
import { memoryOf } from '../support/tmx.js';

const TUNE = 'train --pretrained-model opus --cpu-threads 1 --seed 1 --disp-freq 1u --mini-batch 8';

async function withTags() {
  const folder = marianCase('sentencepiece');
  await writeOpusFolder(folder.at('opus'), folder.at('start.npz'), folder.at('vocab.spm'), {
    added: { '>>deu<<': '▁t', '>>nld<<': '<unk>' },
  });
  const [english, german] = ['en', 'de'].map((side) => linesOf(folder.read(`test.${side}`)));
  folder.write('tagged.en', english.map((line) => `>>deu<< ${line}\n`).join(''));
  folder.write('memory.tmx', memoryOf(english.map((line, i) => [line, german[i]])));
  return folder;
}

const nBest = (folder, flags) => graphgroup(folder, `translate --cpu-threads 1 --n-best ${flags}`);

test('language-tag stands for a tag before each line that has none', async () => {
  const folder = await withTags();
  const { stdout: expected } = await nBest(folder, '-m opus -i tagged.en');
  for (const flags of ['test.en --language-tag deu', 'tagged.en --language-tag >>nld<<']) {
    const { stdout, log } = await nBest(folder, `-m opus -i ${flags}`);
    expect(stdout).toBe(expected);
    expect(log).not.toMatch(/does not choose/);
  }
  const untagged = await nBest(folder, '-m opus -i test.en');
  expect(untagged.stdout).not.toBe(expected);
  expect(untagged.log).toMatch(/test.en, line 1 does not choose a language.* --language-tag/);
  await expectRefusal(folder, 'translate -m opus --language-tag fra', /is fra, but .* only >>/);
});

test('a memory needs the tag, and the tuned model keeps it and the search, also when resumed', async () => {
  const folder = await withTags();
  await expectRefusal(folder, `${TUNE} -t memory.tmx`, /several target languages.* --language-tag/);
  const fromText = await graphgroup(folder, `${TUNE} -m text.npz -t tagged.en test.de -a 2u`);
  const tuning = `${TUNE} -m tuned.npz -t memory.tmx --data-threads 1`;
  const first = await graphgroup(folder, `${tuning} -a 1u --language-tag deu`);
  rmSync(folder.at('opus'), { recursive: true });
  const second = await graphgroup(folder, `${tuning} -a 2u`);
  expect(costLines(first.log + second.log)).toEqual(costLines(fromText.log));

  const { stdout } = await nBest(folder, '-m text.npz -i tagged.en -b 4 -n 0.6');
  for (const model of ['-m tuned.npz', '-c tuned.npz.decoder.yml'])
    expect((await nBest(folder, `${model} -i test.en`)).stdout).toBe(stdout);
  const { log } = await graphgroup(folder, 'export -m tuned.npz --to marian -o out');
  expect(log).toMatch(/begin each line for the exported model with >>deu<</);
});

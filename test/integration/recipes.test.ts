import { readdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { readModelFile } from '#dist/models/formats/npz.js';
import { graphgroup } from '../support/cli.js';
import { linesOf, projectFile, scratch } from '../support/files.js';
import { phraseFiles, phrasePairs } from '../support/phrases.js';
import { memoryOf } from '../support/tmx.js';

const RECIPES = [
  'fine-tune',
  'language-model',
  'multi30k-best',
  'multi30k',
  'raw-text',
  'transformer-base',
  'transformer-tiny',
];
const ONE_UPDATE = '--after 1u --disp-freq 1u --cpu-threads 1';

function folderWith(data) {
  const recipes = RECIPES.map((name) => [`${name}.yml`, projectFile(`configs/${name}.yml`)]);
  return scratch({ ...Object.fromEntries(recipes), ...data });
}

/** The commands that a recipe's comment gives. */
function commandsOf(name) {
  return projectFile(`configs/${name}.yml`).match(/(?<=^# +graphgroup ).*/gm);
}

async function trainOneUpdate(folder, name, flags = '') {
  const { log } = await graphgroup(folder, `${commandsOf(name)[0]} ${ONE_UPDATE} ${flags}`);
  expect(log).toMatch(/Up\. 1 : Sen\. 4 : Cost \d/);
  return log;
}

test('every recipe but the demo and distillation is run here', () => {
  const files = readdirSync(new URL('../../configs', import.meta.url)).filter(
    (name) => name !== 'distill',
  );
  expect(files.toSorted()).toEqual(['demo', ...RECIPES].map((name) => `${name}.yml`));
});

test('Transformer-Tiny trains, is fine-tuned on a memory, and translates', async () => {
  const pairs = range(14).map((i) => [`a dog runs ${i}`, `ein Hund rennt ${i}`]);
  const folder = folderWith({
    ...phrasePairs('train', 'valid', 'test'),
    'memory.tmx': memoryOf(pairs),
  });
  expect(await trainOneUpdate(folder, 'transformer-tiny')).toMatch(/Up\. 1 : bleu : /);
  rmSync(folder.at('transformer-tiny.yml'));
  const [train, translate] = commandsOf('fine-tune');
  const { log } = await graphgroup(folder, `${train} ${ONE_UPDATE}`);
  expect(log).toMatch(/Up\. 0 : chrf : [^]*Up\. 1 : Sen\. 13 : [^]*Up\. 1 : chrf : /);
  expect(translate).toContain(/The model to use is (\S+npz)/.exec(log)[1]);
  await graphgroup(folder, translate);
  expect(linesOf(folder.read('test.out'))).toHaveLength(4);
});

test.for(['multi30k', 'multi30k-best'])(
  '%s trains asynchronously, and translates',
  async (name) => {
    const folder = folderWith(phrasePairs('train', 'valid', 'test2016'));
    expect(await trainOneUpdate(folder, name)).toMatch(/Devices: 1, asynchronous/);
    await graphgroup(folder, commandsOf(name).at(-1));
    expect(linesOf(folder.read('test2016.out'))).toHaveLength(4);
  },
);

test('the raw-text recipe makes its SentencePiece vocabulary without spm_train, trains, and translates', async () => {
  const env = { PATH: scratch().path };
  const folder = folderWith(phrasePairs('train', 'valid', 'test'));
  const [train, translate] = commandsOf('raw-text');
  const { log } = await graphgroup(folder, `${train} ${ONE_UPDATE}`, { env });
  expect(log).toContain('Creating vocabulary vocab.spm');
  await graphgroup(folder, translate);
  expect(linesOf(folder.read('test.out'))).toHaveLength(4);
});

test('Transformer-base trains, when it is made small and given a CPU', async () => {
  const folder = folderWith(phrasePairs('train', 'valid'));
  const small = '--dim-emb 16 --transformer-dim-ffn 32 --workspace 16';
  const words = '--vocabs vocab.yml vocab.yml --dim-vocabs 0 0';
  const log = await trainOneUpdate(folder, 'transformer-base', `${small} ${words}`);
  expect(log).toMatch(/Up\. 1 : bleu : /);
  const { tensors } = await readModelFile(folder.at('model.npz.best-bleu.npz'));
  expect([...tensors.keys()]).toContain('decoder_l6_ffn_W1');
});

test('the language model trains, and scores lines', async () => {
  const folder = folderWith(phraseFiles('train.txt', 'valid.txt', 'test.txt'));
  expect(await trainOneUpdate(folder, 'language-model')).toMatch(/Up\. 1 : perplexity : \d/);
  const { stdout } = await graphgroup(folder, commandsOf('language-model')[1]);
  expect(linesOf(stdout).map((score) => Number(score) < 0)).toEqual([true, true, true, true]);
});

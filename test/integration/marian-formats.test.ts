// The folders of OPUS-MT, Firefox and Marian, and `export --to marian`. Expected lines are Marian's own.
import { readdirSync, readFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { openModel } from '#dist/models/formats/open.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { expectSameLines } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';
import {
  arraysOf,
  binOf,
  itemsOf,
  OPUS_MODEL,
  OPUS_VOCABULARY,
  writeFiles,
  withOpusFolder,
} from '../support/marian-formats.js';

const TRANSLATE = 'translate --cpu-threads 1 -i test.en';

const output = async (folder, command) => (await graphgroup(folder, command)).stdout;
const nBest = (folder, flags) => output(folder, `${TRANSLATE} --n-best ${flags}`);

async function expectMariansLines(folder, flags, file = 'nbest.expected') {
  const lines = linesOf(await output(folder, `${TRANSLATE} ${flags}`));
  expectSameLines(lines, linesOf(folder.read(file)));
}

async function withFirefoxFolder(vocabs = ['vocab.deen.spm.gz']) {
  const folder = marianCase('sentencepiece');
  const spm = gzipSync(readFileSync(folder.at('vocab.spm')));
  const model = binOf(itemsOf(await arraysOf(folder.at('start.npz')), 0x4102));
  writeFiles(folder.at('firefox'), {
    'model.ende.intgemm.alphas.bin.gz': gzipSync(model),
    'lex.50.50.ende.s2t.bin.gz': gzipSync('not read'),
    'metadata.json': '{}',
    ...Object.fromEntries(vocabs.map((name) => [name, spm])),
  });
  return folder;
}

describe('an OPUS-MT folder', () => {
  test("translates with its table's ids and its config's search, as a folder or as its file", async () => {
    const folder = await withOpusFolder();
    expect(folder.tokens.indexOf('</s>')).toBeGreaterThan(1);
    await expectMariansLines(folder, '--n-best -m opus');
    await expectMariansLines(folder, `--n-best -m opus/${OPUS_MODEL}`);
  });

  test('may have lists of pieces, and a config with the paths of another machine', async () => {
    const folder = await withOpusFolder();
    rmSync(folder.at(`opus/${OPUS_VOCABULARY}`));
    const list = `${folder.tokens.join('\r\n')}\r\n`;
    writeFiles(folder.at('opus'), {
      'opus.src.vocab': list,
      'opus.trg.vocab': list,
      'decoder.yml': `\uFEFFmodels: [/gone/${OPUS_MODEL}]\r\nvocabs: [/gone/opus.src.vocab, /gone/opus.trg.vocab]`,
    });
    await expectMariansLines(folder, '-b 1 -m opus', 'greedy.expected');
    rmSync(folder.at('opus/decoder.yml'));
    await expectMariansLines(folder, '-b 1 -m opus', 'greedy.expected');
  });

  test('with BPE is refused, and the advice works', async () => {
    const folder = await withOpusFolder();
    for (const side of ['source', 'target'])
      renameSync(folder.at(`opus/${side}.spm`), folder.at(`opus/${side}.bpe`));
    const advice = `--vocabs opus/${OPUS_VOCABULARY} opus/${OPUS_VOCABULARY}`;
    await expectRefusal(
      folder,
      `${TRANSLATE} -m opus`,
      new RegExp(`BPE.*preprocess.sh.*${advice}`),
    );
    const training = 'train --pretrained-model opus --train-sets train.en train.de --cpu-threads 1';
    await expectRefusal(folder, training, /BPE/);
    const { stdout } = await graphgroup(folder, `translate --cpu-threads 1 -m opus ${advice}`, {
      input: '▁the ▁dog\n',
    });
    expect(stdout).toMatch(/^▁.* ▁.*\n$/);
  });

  test.for([
    [OPUS_MODEL, /model opus\/opus.*npz: .*cut short/],
    ['source.spm', /vocabulary opus\/source\.spm/],
    [OPUS_VOCABULARY, /opus\/opus.*vocab\.yml/],
  ])('with its %s cut or missing names that file', async ([name, cause]) => {
    const folder = await withOpusFolder();
    const path = folder.at(`opus/${name}`);
    truncateSync(path, readFileSync(path).length >> 1);
    await expectRefusal(folder, `${TRANSLATE} -m opus`, cause);
    rmSync(path);
    await expectRefusal(folder, `${TRANSLATE} -m opus`, new RegExp(name.slice(-9)));
  });

  test("with another model's table, or a pointer for its weights, is refused", async () => {
    const folder = await withOpusFolder();
    folder.write(`opus/${OPUS_VOCABULARY}`, `${folder.read(`opus/${OPUS_VOCABULARY}`)}more: 80\n`);
    await expectRefusal(folder, `${TRANSLATE} -m opus`, /vocab\.yml has 81 entries, but .* has 80/);
    folder.write(`opus/${OPUS_MODEL}`, 'version https://git-lfs.github.com/spec/v1\n');
    await expectRefusal(folder, `${TRANSLATE} -m opus`, /perplexity\.npz: .* Git LFS pointer/);
  });
});

describe('a Firefox folder', () => {
  test.for([
    [['vocab.deen.spm.gz'], 'firefox'],
    [['srcvocab.ende.spm.gz', 'trgvocab.ende.spm.gz'], 'firefox/model.ende.intgemm.alphas.bin.gz'],
  ])('with %s translates greedily, as Firefox does', async ([vocabs, model]) => {
    const folder = await withFirefoxFolder(vocabs);
    await expectMariansLines(folder, `-m ${model} --max-length-factor 3`, 'greedy.expected');
  });

  test('with several pairs needs the model named, which then finds its own vocabulary', async () => {
    const folder = await withFirefoxFolder(['vocab.ende.spm.gz']);
    writeFiles(folder.at('firefox'), { 'model.enfr.intgemm8.bin': '', 'vocab.enfr.spm': '' });
    await expectRefusal(
      folder,
      `${TRANSLATE} -m firefox`,
      /more than one model: model\.ende.* model\.enfr/,
    );
    const { vocabularies } = await openModel(folder.at('firefox/model.ende.intgemm.alphas.bin.gz'));
    expect(vocabularies[1].path).toMatch(/vocab\.ende\.spm\.gz$/);
  });

  test('with a bad vocabulary is refused by name, unless others are given', async () => {
    const folder = await withFirefoxFolder(['srcvocab.ende.spm.gz']);
    await expectRefusal(folder, `${TRANSLATE} -m firefox`, /no vocabulary \(trgvocab/);
    truncateSync(folder.at('firefox/srcvocab.ende.spm.gz'), 500);
    await expectRefusal(folder, `${TRANSLATE} -m firefox`, /vocabulary firefox\/srcvocab.*gz: /);
    await expectMariansLines(folder, '-m firefox -v vocab.spm vocab.spm -b 1', 'greedy.expected');
  });

  test("with another model's weights is refused", async () => {
    const folder = await withFirefoxFolder();
    const other = await arraysOf(marianCase('ssru-aligned').at('start.npz'));
    folder.write('firefox/model.ende.intgemm.alphas.bin', binOf(itemsOf(other, 0x4101)));
    await expectRefusal(
      folder,
      `${TRANSLATE} -m firefox`,
      /deen\.spm\.gz has 80 .*alphas\.bin has 65/,
    );
  });
});

test('a folder that training left opens if it has one model', async () => {
  const folder = marianCase('postnorm-adam');
  const config =
    'relative-paths: true\nvocabs: [vocab.yml, vocab.yml]\nbeam-size: 4\nnormalize: 0.6';
  folder.write('start.npz.decoder.yml', `models: [start.npz]\n${config}`);
  await expectMariansLines(folder, '--n-best -m .');
  folder.write('end.npz.decoder.yml', `models: [end.npz]\n${config}`);
  await expectRefusal(folder, `${TRANSLATE} -m .`, /more than one model: end\.npz start\.npz/);
  folder.write('decoder.yml', `models: [start.npz, end.npz]\n${config}`);
  await expectRefusal(folder, `${TRANSLATE} -m .`, /decoder\.yml names more than one model/);
});

describe('export --to marian', () => {
  test.for(['sentencepiece', 'prenorm-sgd', 'ssru-aligned'])(
    "keeps Marian's translations of %s, wherever the folder is moved",
    async (name) => {
      const folder = marianCase(name);
      const { vocabs } = parse(folder.read('config.yml'));
      await graphgroup(
        folder,
        `export -m start.npz -v ${vocabs.join(' ')} -b 4 -n 0.6 --to marian -o out`,
      );
      renameSync(folder.at('out'), folder.at('moved'));
      for (const vocabulary of new Set(vocabs)) rmSync(folder.at(vocabulary));
      await expectMariansLines(folder, '--n-best -m moved');
      const marians = parse(
        readFileSync(new URL('../fixtures/marian-defaults/translate.yml', import.meta.url), 'utf8'),
      );
      const named = Object.keys(parse(folder.read('moved/decoder.yml')));
      expect(named.filter((option) => !(option in marians))).toEqual([]);
    },
  );

  test("warns of Marian's search for a pre-norm model from here, which stays as it was", async () => {
    const folder = marianCase('prenorm-sgd');
    await graphgroup(folder, 'train -c config.yml -m own.npz --after 1u');
    const { log } = await graphgroup(folder, 'export -m own.npz -b 4 --to marian -o out');
    expect(log).toMatch(/"transformer-preprocess".* --prenorm-search marian/);
    expect(await nBest(folder, '-m out')).toBe(await nBest(folder, '-m own.npz -b 4'));
  });

  test('lays out a model with a table as OPUS-MT does, and keeps its way of preparing text', async () => {
    const folder = await withOpusFolder();
    await graphgroup(folder, 'export -m opus --to marian -o out');
    expect(readdirSync(folder.at('out')).join(' ')).toBe(
      'decoder.yml model.npz postprocess.sh preprocess.sh source.spm target.spm vocab.yml',
    );
    await expectMariansLines(folder, '--n-best -m out');

    const segmenter = readFileSync(folder.at('vocab.spm')).toString('base64');
    const { tokens } = folder;
    folder.write('v.subwords', JSON.stringify({ convention: 'huggingface', tokens, segmenter }));
    await graphgroup(folder, 'export -m opus -v v.subwords v.subwords --to marian -o other');
    const conventionIn = async (name) =>
      (await openModel(folder.at(name))).vocabularies[0].convention;
    expect([await conventionIn('out'), await conventionIn('other')]).toEqual([
      'opus-mt',
      'huggingface',
    ]);
  });

  test.for(['--tied-embeddings-all', '--tied-embeddings'])(
    'expresses a start token and unscaled embeddings in the weights, with %s',
    async (tying) => {
      const folder = marianCase('sentencepiece');
      const shape = '--dim-emb 16 --transformer-dim-ffn 16 --transformer-heads 2';
      const own = '--transformer-start-token 7 --transformer-unscaled-embeddings';
      await graphgroup(
        folder,
        `train -t train.en train.de -v vocab.spm vocab.spm ${shape} ${own} ${tying} --cpu-threads 1 --learn-rate 0.01 --after 10u`,
      );
      await graphgroup(folder, 'export -m model.npz --to marian -o out');
      const { data } = (await readNpz(folder.at('out/model.npz'), 'model')).get(
        'special:model.yml',
      );
      expect(Buffer.from(data).toString()).not.toMatch(/start-token|unscaled/);
      const scores = async (model) =>
        linesOf(await output(folder, `score --cpu-threads 1 -t test.en test.de -m ${model}`));
      const before = await scores('model.npz');
      expect((await scores('out')).map(Number)).toEqual(
        before.map((score) => expect.closeTo(Number(score), 3)),
      );
    },
  );

  test("refuses Hugging Face's positions, and the advice works", async () => {
    const folder = marianCase('sentencepiece');
    const theirs = { 'transformer-positions': 'huggingface', 'transformer-norm-epsilon': 1e-5 };
    await writeNpz(folder.at('hf.npz'), await arraysOf(folder.at('start.npz'), theirs));
    const command = 'export -m hf.npz -v vocab.spm vocab.spm -b 4 -n 0.6 --to marian -o out';
    const advice = '--transformer-positions marian --transformer-norm-epsilon 0.000001';
    const cause = `"transformer-positions" is "huggingface".*"transformer-norm-epsilon".*add ${advice}`;
    await expectRefusal(folder, command, new RegExp(cause));
    const { log } = await graphgroup(folder, `${command} ${advice}`);
    expect(log).toMatch(
      /Computing hf.npz with Marian's transformer-positions and transformer-norm/,
    );
    await expectMariansLines(folder, '--n-best -m out');
  });
});

test.for([
  ['prenorm-sgd', /"transformer-preprocess" is "n"/],
  ['gelu-adagrad', /"transformer-ffn-activation" is "gelu"/],
  ['sentencepiece', /"dim-emb" is 32, not a multiple of 64/],
])('export --to bergamot refuses %s, and names the option', async ([name, cause]) => {
  const folder = marianCase(name);
  const { vocabs } = parse(folder.read('config.yml'));
  await expectRefusal(
    folder,
    `export -m start.npz -v ${vocabs.join(' ')} --to bergamot -o out`,
    cause,
  );
  expect(readdirSync(folder.path)).not.toContain('out');
});

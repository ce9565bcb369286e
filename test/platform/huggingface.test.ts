// Hugging Face's MarianMT folders, both ways, as transformers judges them.
import { execSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { openModel } from '#dist/models/formats/open.js';
import { graphgroup } from '../support/cli.js';
import { linesOf, marianCase, projectFile, scratch, textOf } from '../support/files.js';
import { multi30kModel } from '../support/multi30k-models.js';
import { multi30k } from '../support/references.js';
import { SMALL_MODEL, stopTransformers, transformers } from '../support/transformers.js';

const [ENGLISH, GERMAN] = ['en', 'de'].map((language) =>
  linesOf(projectFile(`test/marian-cases/sentencepiece/train.${language}`)),
);
const TESTED = 100;

const MODELS = {
  // Its tag says whether to write German or to copy.
  tagged: {
    sources: ENGLISH.map((line, i) => `>>${i % 2 ? 'de' : 'en'}<< ${line}`),
    targets: GERMAN.map((line, i) => (i % 2 ? line : ENGLISH[i])),
    config: { activation_function: 'swish', scale_embedding: true },
  },
  // With transformers' defaults: GELU, and embeddings that are not scaled.
  separate: {
    separate: true,
    config: { share_encoder_decoder_embeddings: false, decoder_ffn_dim: 40 },
  },
  untied: { config: { activation_function: 'relu', tie_word_embeddings: false } },
};

const home = mkdtempSync(join(tmpdir(), 'graphgroup-test-'));
const made = {};
afterAll(async () => {
  await stopTransformers();
  rmSync(home, { recursive: true });
});

/** A model that transformers has trained, and pairs that it has not seen. */
async function trainedByTransformers(call, kind) {
  const { sources = ENGLISH, targets = GERMAN, separate = false, config } = MODELS[kind];
  const path = join(home, kind);
  const corpus = [sources, targets].map((lines) => lines.slice(TESTED));
  await (made[kind] ??= call('make', path, ...corpus, [50, 60], separate, 120, {
    ...SMALL_MODEL,
    init_std: 0.08,
    ...config,
  }));
  return { path, sources: sources.slice(0, TESTED), targets: targets.slice(0, TESTED) };
}

async function translate(model, lines, ...flags) {
  const args = ['translate', '-m', model, '--cpu-threads', '1', ...flags];
  return linesOf((await graphgroup(scratch(), args, { input: textOf(lines) })).stdout);
}

async function score(model, sources, targets) {
  const folder = scratch({ sources: textOf(sources), targets: textOf(targets) });
  const args = ['score', '-m', model, '-t', 'sources', 'targets', '--cpu-threads', '1'];
  return linesOf((await graphgroup(folder, args)).stdout).map(Number);
}

async function exported(model) {
  const folder = scratch();
  await graphgroup(folder, ['export', '-m', model, '--to', 'huggingface', '-o', 'out']);
  return folder.at('out');
}

function agreement(ours, theirs) {
  expect(ours).toHaveLength(theirs.length);
  // A model that writes the same for all lines would agree with anything.
  expect(new Set(theirs).size).toBeGreaterThan(theirs.length / 4);
  return ours.filter((line, i) => line === theirs[i]).length / theirs.length;
}

/** `model` computes here what `folder` computes in transformers. */
async function expectAgreement(call, model, folder, { sources, targets }, error = 1e-4) {
  const greedy = await call('translate', folder, sources, { num_beams: 1 });
  expect(agreement(await translate(model, sources, '-b', '1'), greedy)).toBeGreaterThanOrEqual(
    0.98,
  );
  const scores = await call('score', folder, sources, targets);
  const errors = (await score(model, sources, targets)).map((ours, i) =>
    Math.abs(ours / scores[i] - 1),
  );
  expect(errors).toHaveLength(sources.length);
  expect(Math.max(...errors)).toBeLessThan(error);
}

const LONG = { tags: ['long'] };

function testEach(usual, long, name, run) {
  test.for(usual)(name, run);
  test.for(long)(name, LONG, run);
}

describe('a model that transformers made', () => {
  testEach(
    ['tagged', 'separate'],
    ['untied'],
    'translates and scores as it does there: %s',
    async (kind, context) => {
      const call = transformers(context);
      const { path, ...pairs } = await trainedByTransformers(call, kind);
      await expectAgreement(call, path, path, pairs);
    },
  );

  testEach(
    ['float16'],
    ['bfloat16', 'shards'],
    'does so when saved in %s',
    async (form, context) => {
      const call = transformers(context);
      const { path, ...pairs } = await trainedByTransformers(call, 'tagged');
      const copy = scratch().path;
      await call('resave', path, copy, form);
      await expectAgreement(call, copy, copy, pairs);
    },
  );

  test(
    'is converted from pytorch_model.bin by the command that the message gives',
    LONG,
    async (context) => {
      const call = transformers(context);
      const { path } = await trainedByTransformers(call, 'tagged');
      const copy = scratch().at("it's pickled");
      await call('resave', path, copy, 'pickle');
      const { message } = await openModel(copy).catch((error) => error);
      const PATH = `${dirname(process.env.REFERENCE_PYTHON)}:${process.env.PATH}`;
      execSync(message.slice(message.indexOf('python3 -c')), { env: { ...process.env, PATH } });
      const [converted, original] = [await openModel(copy), await openModel(path)];
      expect(converted.config).toEqual(original.config);
      expect(converted.tensors).toEqual(original.tensors);
    },
  );

  testEach(
    ['tagged'],
    ['separate'],
    'is fine-tuned here, and goes back: %s',
    async (kind, context) => {
      const call = transformers(context);
      const { path, ...pairs } = await trainedByTransformers(call, kind);
      const { sources, targets } = pairs;
      const folder = scratch({ sources: textOf(sources), targets: textOf(targets) });
      const tuning =
        '-t sources targets --cpu-threads 1 --mini-batch 20 --learn-rate 0.001 --after 10u --seed 1';
      await graphgroup(folder, ['train', '--pretrained-model', path, ...tuning.split(' ')]);
      const tuned = folder.at('model.npz');
      const total = async (model) => (await score(model, sources, targets)).reduce((a, b) => a + b);
      expect(await total(tuned)).toBeGreaterThan(await total(path));
      await expectAgreement(call, tuned, await exported(tuned), pairs);
    },
  );
});

describe('an exported model', () => {
  const pairs = { sources: ENGLISH.slice(0, TESTED), targets: GERMAN.slice(0, TESTED) };
  // transformers normalises with another epsilon.
  const ERROR = 1e-3;

  test("of Marian's computes the same in transformers, also when saved there as the log advises", async (context) => {
    const call = transformers(context);
    const folder = marianCase('sentencepiece');
    folder.write('end.npz.decoder.yml', 'relative-paths: true\nvocabs: [vocab.spm, vocab.spm]');
    const path = await exported(folder.at('end.npz'));
    await expectAgreement(call, folder.at('end.npz'), path, pairs, ERROR);
    await call('resave', path, folder.at('again'), 'positions');
    await expectAgreement(call, folder.at('end.npz'), folder.at('again'), pairs, ERROR);
  });

  // Special tokens have other ids in source.spm and target.spm than in vocab.spm.
  const OPTIONS = {
    'a larger target vocabulary': '-v source.spm vocab.spm --tied-embeddings',
    'a larger source vocabulary': '-v vocab.spm target.spm --output-omit-bias',
    'tied layers': '-v vocab.spm vocab.spm --tied-embeddings-src --transformer-tied-layers 1 1',
  };

  test.for(Object.keys(OPTIONS))('with %s does too', LONG, async (kind, context) => {
    const call = transformers(context);
    const { path: segmenters } = await trainedByTransformers(call, 'separate');
    const folder = marianCase('sentencepiece');
    for (const name of ['source.spm', 'target.spm'])
      folder.write(name, readFileSync(join(segmenters, name)));
    const sizes = '--dim-emb 32 --transformer-heads 4 --transformer-dim-ffn 48 --dec-depth 2';
    const schedule = '--mini-batch 24 --learn-rate 0.005 --after 200u --cpu-threads 1 --seed 1';
    await graphgroup(folder, `train -t train.en train.de ${OPTIONS[kind]} ${sizes} ${schedule}`);
    const model = folder.at('model.npz');
    const path = await exported(model);
    await expectAgreement(call, model, path, pairs, ERROR);
    expect(await translate(path, pairs.sources)).toEqual(await translate(model, pairs.sources));
  });

  test('of Multi30k translates test2016 as it does here', LONG, async (context) => {
    const call = transformers(context);
    const lines = linesOf(readFileSync(multi30k(context)('test2016.en'), 'utf8'));
    const model = join(await multi30kModel('tiny'), 'model.npz');
    const path = await exported(model);
    // A line that repeats itself without end differs at any limit, and a low one saves minutes.
    const greedy = await call('translate', path, lines, { num_beams: 1, max_length: 200 });
    const share = agreement(await translate(model, lines, '-b', '1'), greedy);
    await context.annotate(`${100 * share}% of greedy lines agree`);
    expect(share).toBeGreaterThanOrEqual(0.98);
    expect(await translate(path, lines)).toEqual(await translate(model, lines));
  });
});

// transformers.js runs what `export --to onnx` writes, and must translate as graphgroup does.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { sum } from '#dist/common/numbers.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { graphgroup } from '../support/cli.js';
import { expectClose } from '../support/compare.js';
import { linesOf, marianCase, scratch } from '../support/files.js';
import { multi30kModel } from '../support/multi30k-models.js';
import { bleuAgainst, multi30k } from '../support/references.js';
import { openPipeline, translateInBatches, transformersJs } from '../support/transformers-js.js';
import { SMALL_MODEL, stopTransformers, transformers } from '../support/transformers.js';
import { translateInPage } from '../support/web-page.js';

const RECORDED = '-m end.npz -v vocab.spm vocab.spm';

const shareAlike = (a, b) => a.filter((line, i) => line === b[i]).length / b.length;

async function greedy(folder, model, lines) {
  const input = `${lines.join('\n')}\n`;
  const command = `translate ${model} -b 1 --mini-batch 32 --cpu-threads 1`;
  return linesOf((await graphgroup(folder, command, { input })).stdout);
}

/** The log-probability of a target, from one call of the decoder on all of it. */
async function scoreOf({ Tensor, log_softmax: logSoftmax }, { model, tokenizer }, source, ids) {
  const previous = [model.config.decoder_start_token_id, ...ids.slice(0, -1)];
  const { logits } = await model({
    ...tokenizer(source),
    decoder_input_ids: new Tensor('int64', previous.map(BigInt), [1, ids.length]),
  });
  return sum(logits.tolist()[0].map((row, i) => logSoftmax(row)[ids[i]]));
}

const SMALL =
  '--dim-emb 32 --transformer-dim-ffn 48 --transformer-heads 4 --enc-depth 2 --dec-depth 2';
const PIECES = 'vocab.spm vocab.spm';
const SSRU = '--transformer-decoder-autoreg rnn --dec-cell ssru';
const ARCHITECTURES = {
  "Hugging Face's arithmetic": [
    PIECES,
    '--tied-embeddings-all --transformer-positions huggingface --transformer-norm-epsilon 0.01 ' +
      '--transformer-unscaled-embeddings --transformer-start-token 5',
  ],
  'pre-norm, deep blocks and two vocabularies of words': [
    'en.yml de.yml',
    '--transformer-preprocess n --transformer-postprocess da --transformer-postprocess-top n ' +
      '--transformer-postprocess-emb nd --transformer-ffn-activation gelu --transformer-ffn-depth 3 ' +
      '--transformer-decoder-dim-ffn 24',
  ],
  'highways, RMS normalisation, tied layers and no positions': [
    PIECES,
    '--transformer-postprocess hr --transformer-postprocess-top a --transformer-tied-layers 1 1 ' +
      '--transformer-no-projection --output-omit-bias --transformer-disable-position-embeddings ' +
      '--transformer-ffn-activation relu',
  ],
  'an SSRU': [PIECES, `${SSRU} --tied-embeddings`],
  'an SSRU with normalisation and projection': [
    PIECES,
    `${SSRU} --layer-normalization --transformer-rnn-projection`,
  ],
};

test.for(Object.keys(ARCHITECTURES))('lines and scores agree with %s', async (name, context) => {
  const library = transformersJs(context);
  const [vocabs, flags] = ARCHITECTURES[name];
  const folder = marianCase('sentencepiece');
  const model = `-m model.npz -v ${vocabs}`;
  const schedule = '--mini-batch 16 --learn-rate 0.005 --after 80u --seed 1 --cpu-threads 1';
  await graphgroup(folder, `train ${model} -t train.en train.de ${SMALL} ${flags} ${schedule}`);
  await graphgroup(folder, `export ${model} --to onnx -o out`);
  const translator = await openPipeline(context, folder.at('out'));

  const lines = linesOf(folder.read('train.en')).slice(0, 50);
  const ours = await greedy(folder, model, lines);
  expect(new Set(ours).size).toBeGreaterThan(3);
  expect(shareAlike(await translateInBatches(translator, lines), ours)).toBeGreaterThanOrEqual(
    0.98,
  );

  const { stdout } = await graphgroup(folder, `score ${model} -t test.en test.de --cpu-threads 1`);
  const targets = linesOf(folder.read('test.de')).map((line) => translator.tokenizer.encode(line));
  const scoresBy = (pipeline) =>
    Promise.all(
      linesOf(folder.read('test.en')).map((line, i) =>
        scoreOf(library, pipeline, line, targets[i]),
      ),
    );
  const expected = linesOf(stdout).map(Number);
  expectClose(await scoresBy(translator), expected, 1e-4);
  expectClose(await scoresBy(await openPipeline(context, folder.at('out'), 'q8')), expected, 0.01);
});

test.for(['fp32', 'q8'])('in %s, a line does not depend on its batch', async (dtype, context) => {
  const folder = marianCase('sentencepiece');
  await graphgroup(folder, `export ${RECORDED} --to onnx -o out`);
  const translator = await openPipeline(context, folder.at('out'), dtype);
  const lines = ['', 'dog', ...linesOf(folder.read('test.en'))];
  const together = await translateInBatches(translator, lines);
  expect(together).toEqual(await translateInBatches(translator, lines, 1));
  expect(together[0]).toBe('');
});

test('a translation ends at max-length-factor, as here', async (context) => {
  const folder = marianCase('sentencepiece');
  const model = `${RECORDED} --max-length-factor 0.4`;
  await graphgroup(folder, `export ${model} --to onnx -o out`);
  const lines = linesOf(folder.read('test.en'));
  const cut = await greedy(folder, model, lines);
  expect(cut).not.toEqual(await greedy(folder, RECORDED, lines));
  expect(await translateInBatches(await openPipeline(context, folder.at('out')), lines)).toEqual(
    cut,
  );
});

test('a model that prefers <unk> and never ends writes no <unk>, and may pass 256 tokens', async (context) => {
  const folder = marianCase('sentencepiece');
  const arrays = await readNpz(folder.at('end.npz'), 'model');
  arrays.get('decoder_ff_logit_out_b').data.set([-100, 100]);
  await writeNpz(folder.at('end.npz'), arrays);
  await graphgroup(folder, `export ${RECORDED} --to onnx -o out`);
  const translator = await openPipeline(context, folder.at('out'));
  const line = folder.read('test.en').replaceAll('\n', ' ');
  expect(translator.tokenizer.encode(line).length).toBeGreaterThan(100);
  const [{ translation_text: text }] = await translator(line, { max_new_tokens: null });
  expect([text]).toEqual(await greedy(folder, RECORDED, [line]));
});

test('later steps take the keys and values of the source from the cache', async (context) => {
  const { Tensor } = transformersJs(context);
  const folder = marianCase('sentencepiece');
  await graphgroup(folder, `export ${RECORDED} --to onnx -o out`);
  const { model, tokenizer } = await openPipeline(context, folder.at('out'));
  const source = tokenizer('the king sees the dog .');
  const options = { max_new_tokens: 1, return_dict_in_generate: true };
  const { past_key_values: cache } = await model.generate({ ...source, ...options });
  const step = {
    ...source,
    past_key_values: cache,
    decoder_input_ids: new Tensor('int64', [7n], [1, 1]),
  };
  const blank = new Tensor('float32', new Float32Array(source.input_ids.size * 32), [
    ...source.input_ids.dims,
    32,
  ]);
  const { logits } = await model({ ...step, encoder_outputs: blank });
  expect(logits.tolist()).toEqual((await model(step)).logits.tolist());
});

test('the page of examples/web translates in Chromium', { tags: 'long' }, async (context) => {
  const folder = marianCase('sentencepiece');
  cpSync(new URL('../../examples/web', import.meta.url), folder.at('site'), { recursive: true });
  await graphgroup(folder, `export ${RECORDED} --to onnx -o site/model`);
  const lines = linesOf(folder.read('test.en')).slice(0, 2);
  const shown = await translateInPage(context, folder.at('site'), lines.join('\n'));
  const inNode = await openPipeline(context, folder.at('site/model'), 'q8');
  expect(linesOf(shown)).toEqual(await translateInBatches(inNode, lines));
  expect(shown).toMatch(/^jetzt grüßt der alte Vogel/);
});

afterAll(stopTransformers);

test.for(['one vocabulary', 'two vocabularies'])(
  'a model of transformers with language tags and %s, fine-tuned here, gives the same lines',
  { tags: ['long'] },
  async (kind, context) => {
    transformersJs(context);
    const folder = marianCase('sentencepiece');
    const [english, german] = ['train.en', 'train.de'].map((name) => linesOf(folder.read(name)));
    // The tag says whether to write German or to copy.
    const sources = english.map((line, i) => `>>${i % 2 ? 'de' : 'en'}<< ${line}`);
    const targets = german.map((line, i) => (i % 2 ? line : english[i]));
    const separate = kind === 'two vocabularies';
    const config = {
      ...SMALL_MODEL,
      scale_embedding: true,
      share_encoder_decoder_embeddings: !separate,
    };
    const call = transformers(context);
    await call('make', folder.at('published'), sources, targets, [50, 60], separate, 120, config);

    folder.write('sources', sources.join('\n'));
    folder.write('targets', targets.join('\n'));
    const tuning =
      '--pretrained-model published -t sources targets --mini-batch 16 --learn-rate 0.003 --after 400u --seed 1 --cpu-threads 1';
    await graphgroup(folder, `train -m tuned.npz ${tuning}`);
    await graphgroup(folder, 'export -m tuned.npz --to onnx -o out');
    const lines = sources.slice(0, 100);
    const ours = await greedy(folder, '-m tuned.npz', lines);
    expect(new Set(ours).size).toBeGreaterThan(25);
    const theirs = await translateInBatches(await openPipeline(context, folder.at('out')), lines);
    expect(shareAlike(theirs, ours)).toBeGreaterThanOrEqual(0.98);
  },
);

test.for(['tiny', 'ssru'])(
  'on test2016, the Multi30k model %s gives the same lines, and in 8 bits the same BLEU',
  { tags: ['long'] },
  async (kind, context) => {
    const corpus = multi30k(context);
    const bleuOf = bleuAgainst(context, corpus('test2016.de'));
    transformersJs(context);
    const model = `-c ${join(await multi30kModel(kind), 'model.npz.decoder.yml')}`;
    const folder = scratch();
    await graphgroup(folder, `export ${model} --to onnx -o out`);
    const lines = linesOf(readFileSync(corpus('test2016.en'), 'utf8'));
    const ours = await greedy(folder, model, lines);
    const theirs = async (dtype) =>
      translateInBatches(await openPipeline(context, folder.at('out'), dtype), lines);
    const floats = await theirs('fp32');
    const bytes = await theirs('q8');
    for (const [name, found] of Object.entries({ ours, floats, bytes }))
      console.log(
        `${kind}, ${name}: BLEU ${bleuOf(found)}, lines alike ${shareAlike(found, ours)}`,
      );
    expect(shareAlike(floats, ours)).toBeGreaterThanOrEqual(0.98);
    expect(Math.abs(bleuOf(bytes) - bleuOf(ours))).toBeLessThan(0.5);
  },
);

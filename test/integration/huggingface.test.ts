// Hugging Face folders as they may be downloaded, damaged or edited. transformers judges them in the platform tier.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { widenBfloat16, widenFloat16 } from '#dist/io/float16.js';
import { formatSafetensors, listSafetensors, readFloats } from '#dist/io/safetensors.js';
import { openModel } from '#dist/models/formats/open.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { marianCase, scratch } from '../support/files.js';

const CASE = fileURLToPath(new URL('../marian-cases/sentencepiece/', import.meta.url));
const WEIGHTS = 'model.safetensors';
const SHARED = 'model.shared.weight';
const POSITIONS = ['encoder', 'decoder'].map((stack) => `model.${stack}.embed_positions.weight`);
const POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 298000000\n';

const home = mkdtempSync(join(tmpdir(), 'graphgroup-test-'));
const original = join(home, 'exported');
beforeAll(async () => {
  const args = 'export -m start.npz -v vocab.spm vocab.spm --to huggingface -b 3 -n 0.5 -o';
  await graphgroup({ path: CASE }, [...args.split(' '), original]);
});
afterAll(() => rmSync(home, { recursive: true }));

/** A copy of the exported folder, after some changes. */
function folderWith(...changes) {
  const folder = scratch();
  cpSync(original, folder.path, { recursive: true });
  for (const change of changes) change(folder);
  return folder;
}

const removed = (name) => (folder) => rmSync(folder.at(name));
const written = (name, contents) => (folder) => folder.write(name, contents);
const cut = (name, length) => (folder) => truncateSync(folder.at(name), length);
const edited = (name, fields) => (folder) =>
  folder.write(name, JSON.stringify({ ...JSON.parse(folder.read(name)), ...fields }));
const config = (fields) => edited('config.json', fields);
const generation = (fields) => edited('generation_config.json', fields);

function readTensors(path) {
  const { tensors } = listSafetensors(path);
  return [...tensors].map(([name, tensor]) => {
    const data = readFloats(tensor, new Float32Array(tensor.shape.reduce((a, b) => a * b)));
    return [name, { shape: tensor.shape, values: () => data }];
  });
}

const bytesOf = (entries) => Buffer.concat([...formatSafetensors(new Map(entries), {})]);

const tensorsChanged = (change) => (folder) => {
  const tensors = new Map(readTensors(folder.at(WEIGHTS)));
  change(tensors);
  folder.write(WEIGHTS, bytesOf(tensors));
};

/** A file of this header and eight bytes of data. */
function header(entries, claimed) {
  const json = Buffer.from(JSON.stringify(entries));
  const length = BigUint64Array.of(claimed ?? BigInt(json.length));
  return written(WEIGHTS, Buffer.concat([Buffer.from(length.buffer), json, Buffer.alloc(8)]));
}
const entry = (shape, end, dtype = 'F32') => ({ dtype, shape, data_offsets: [0, end] });

function sharded(folder) {
  const entries = readTensors(folder.at(WEIGHTS));
  const fileOf = (i) => `part-${i % 2}.safetensors`;
  for (const part of [0, 1])
    folder.write(fileOf(part), bytesOf(entries.filter((_, i) => i % 2 === part)));
  const map = Object.fromEntries(entries.map(([name], i) => [name, fileOf(i)]));
  folder.write(`${WEIGHTS}.index.json`, JSON.stringify({ weight_map: map }));
  rmSync(folder.at(WEIGHTS));
}

function linked(folder) {
  const names = readdirSync(folder.path);
  mkdirSync(folder.at('blobs'));
  for (const [i, name] of names.entries()) {
    renameSync(folder.at(name), folder.at(`blobs/${i}`));
    symlinkSync(`blobs/${i}`, folder.at(name));
  }
}

const sharedAs = (...names) =>
  tensorsChanged((tensors) => {
    const table = tensors.get(SHARED);
    tensors.delete(SHARED);
    for (const name of names) tensors.set(name, table);
  });

test('16-bit floats have their values', () => {
  const floats = new Float32Array(7);
  widenFloat16(Uint16Array.of(0x3c00, 0xc100, 0x7bff, 0x0001, 0x8000, 0xfc00, 0x7e00), floats);
  expect([...floats]).toEqual([1, -2.5, 65_504, 2 ** -24, -0, -Infinity, NaN]);
  widenBfloat16(Uint16Array.of(0x3f80, 0xc020), floats);
  expect([...floats.subarray(0, 2)]).toEqual([1, -2.5]);
});

describe('an exported folder', () => {
  test("gives Marian's own translations when it is opened again", async () => {
    const input = readFileSync(join(CASE, 'test.en'));
    const args = 'translate -m . -b 1 --cpu-threads 1';
    const { stdout } = await graphgroup(folderWith(), args, { input });
    expect(stdout).toBe(readFileSync(join(CASE, 'greedy.expected'), 'utf8'));
  });

  test('keeps the arithmetic and the search of its model', async () => {
    const { config: stored, search } = await openModel(original);
    expect(stored['transformer-positions']).toBe('marian');
    expect(Number(stored['transformer-norm-epsilon'])).toBe(1e-6);
    expect(search).toMatchObject({ 'beam-size': 3, normalize: 0.5 });
  });

  test.for([
    ['--transformer-preprocess n', /"transformer-preprocess" is "n"/],
    ['--transformer-decoder-autoreg rnn --dec-cell ssru', /"transformer-decoder-autoreg" is "rnn"/],
    ['-v words.yml words.yml', /"vocabs" has .*words.yml, which is a list of words/],
  ])('is refused for a model with %s', async ([options, cause]) => {
    const folder = marianCase('sentencepiece');
    const vocabs = options.startsWith('-v') ? '' : '-v vocab.spm vocab.spm';
    const small = '--dim-emb 8 --transformer-dim-ffn 8 --cpu-threads 1 --after 1u';
    await graphgroup(folder, `train -t test.en test.de ${small} ${vocabs} ${options}`);
    await expectRefusal(folder, 'export -m model.npz --to huggingface -o out', cause);
  });
});

describe('a folder', () => {
  const [encoder, decoder] = ['encoder', 'decoder'].map(
    (stack) => `model.${stack}.embed_tokens.weight`,
  );

  test.for([
    ['of symbolic links', linked],
    ['of shards', sharded],
    ['with the tied table as lm_head', sharedAs('lm_head.weight')],
    ["with the tied table as the decoder's", sharedAs(decoder)],
    [
      'with the tied table under all its names',
      sharedAs(SHARED, encoder, decoder, 'lm_head.weight'),
    ],
    ['without tokenizer_config.json', removed('tokenizer_config.json')],
    [
      'saved on Windows',
      (folder) =>
        folder.write('config.json', `\uFEFF${folder.read('config.json').replaceAll('\n', '\r\n')}`),
    ],
  ])('%s is the same model', async ([, change]) => {
    const [changed, expected] = [
      await openModel(folderWith(change).path),
      await openModel(original),
    ];
    expect(changed.tensors).toEqual(expected.tensors);
    expect(changed.vocabularies[1].tokens).toEqual(expected.vocabularies[1].tokens);
  });

  test('of transformers 4 with an output matrix of its own shares the other table', async () => {
    const folder = folderWith(
      sharedAs(SHARED, 'lm_head.weight'),
      config({ tie_word_embeddings: false }),
    );
    const { config: stored, tensors } = await openModel(folder.path);
    expect(stored).toMatchObject({ 'tied-embeddings-src': true, 'tied-embeddings-all': false });
    expect(tensors.has('decoder_ff_logit_out_Wt')).toBe(true);
  });

  test("has transformers' defaults for what it leaves out", async () => {
    const folder = folderWith(
      tensorsChanged((tensors) => POSITIONS.map((name) => tensors.delete(name))),
      config({ activation_function: undefined, scale_embedding: undefined, num_beams: 6 }),
      removed('generation_config.json'),
    );
    expect(await openModel(folder.path)).toMatchObject({
      config: {
        'transformer-positions': 'huggingface',
        'transformer-norm-epsilon': 1e-5,
        'transformer-ffn-activation': 'gelu',
        'transformer-unscaled-embeddings': true,
      },
      search: { 'beam-size': 6, normalize: 1 },
    });
  });

  test('whose model likes <pad> best does not write it', async () => {
    const folder = folderWith(
      tensorsChanged((tensors) => (tensors.get('final_logits_bias').values()[80] = 50)),
    );
    const input = readFileSync(join(CASE, 'test.en'));
    const { stdout } = await graphgroup(folder, 'translate -m . -b 1 --cpu-threads 1', { input });
    expect(stdout).toBe(readFileSync(join(CASE, 'greedy.expected'), 'utf8'));
  });

  test('is asked for in place of its weights', async () => {
    await expect(openModel(join(original, WEIGHTS))).rejects.toThrow(
      `Give its folder, ${original}`,
    );
  });

  // prettier-ignore
  test.for([
    ['no weights', removed(WEIGHTS), /model.safetensors does not exist/],
    ['empty weights', cut(WEIGHTS, 0), /model.safetensors: it is cut short/],
    ['a cut header', cut(WEIGHTS, 500), /model.safetensors: it has 500 bytes, .* cut short/],
    ['cut weights', cut(WEIGHTS, 50_000), /model.safetensors: it has 50,000 bytes, .* cut short/],
    ['a pointer for weights', written(WEIGHTS, POINTER), /model.safetensors: .*Git LFS/],
    ['a web page for weights', written(WEIGHTS, '<!DOCTYPE html>'), /model.safetensors: it is no safetensors/],
    ['a huge header', header({}, 2n ** 62n), /model.safetensors: .* cut short/],
    ['a huge tensor', header({ a: entry([2 ** 20, 2 ** 20], 2 ** 42) }), /model.safetensors: .* cut short/],
    ['a huge shape', header({ a: entry([2 ** 40], 8) }), /model.safetensors: it is damaged/],
    ['overlapping tensors', header({ a: entry([2], 8), b: entry([2], 8) }), /model.safetensors: it is damaged/],
    ['a negative shape', header({ a: entry([-1, -2], 8) }), /model.safetensors: its list of tensors is damaged/],
    ['integers', header({ a: entry([8], 8, 'I8') }), /model.safetensors: the tensor a is of the type I8/],
    ['a missing shard', (folder) => (sharded(folder), rmSync(folder.at('part-1.safetensors'))), /part-1.safetensors does not exist/],
    ['only a pickle', (folder) => renameSync(folder.at(WEIGHTS), folder.at('pytorch_model.bin')), /pytorch_model.bin .* python3 -c/],
    ['learned positions', tensorsChanged((tensors) => (tensors.get(POSITIONS[0]).values()[99] += 0.1)), /embed_positions.weight in .*model.safetensors holds neither/],
    ['two kinds of positions', tensorsChanged((tensors) => tensors.delete(POSITIONS[0])), /embed_positions.weight in .*model.safetensors differ/],
    ['no config', removed('config.json'), /config.json does not exist/],
    ['a cut config', cut('config.json', 99), /Cannot read the config .*config.json/],
    ['another kind of model', config({ model_type: 'bart' }), /config.json: .*"model_type"/],
    ['another activation', config({ activation_function: 'gelu_new' }), /config.json: .*"activation_function"/],
    ['two numbers of heads', config({ decoder_attention_heads: 2 }), /config.json: "decoder_attention_heads"/],
    ['pre-norm', config({ normalize_before: true }), /config.json: "normalize_before"/],
    ['another width', config({ d_model: 65_536 }), /model.safetensors has shape \[81, 32\].*config.json/],
    ['too many layers', config({ decoder_layers: 3 }), /model.safetensors has no tensor model.decoder.layers.2.*config.json/],
    ['too few layers', config({ decoder_layers: 1 }), /unknown tensor model.decoder.layers.1.*config.json/],
    ['a penalty', generation({ repetition_penalty: 1.2 }), /generation_config.json: "repetition_penalty"/],
    ['a banned word', generation({ bad_words_ids: [[40]] }), /"bad_words_ids" in .*generation_config.json has \[40\]/],
    ['another end', generation({ eos_token_id: 5 }), /"eos_token_id" in .*generation_config.json is 5/],
    ['a start past the end', generation({ decoder_start_token_id: 81 }), /"decoder_start_token_id" in .*generation_config.json is 81/],
    ['a cut vocabulary', cut('vocab.json', 99), /Cannot read the vocabulary .*vocab.json/],
    ['a larger vocabulary', edited('vocab.json', { more: 81 }), /vocab.json: it has 82 entries, .* says 81/],
    ['a huge id', edited('vocab.json', { more: 2 ** 31 }), /vocab.json: the entry for more/],
    ['an added word', written('added_tokens.json', '{"more": 81}'), /added_tokens.json: it adds the token more/],
    ['no target vocabulary', edited('tokenizer_config.json', { separate_vocabs: true }), /target_vocab.json does not exist/],
    ['a cut segmenter', cut('target.spm', 999), /Cannot read the vocabulary .*target.spm/],
    ['a pointer for a segmenter', written('source.spm', POINTER), /source.spm: .*Git LFS/],
  ])('with %s is refused', async ([, change, cause]) => {
    await expect(openModel(folderWith(change).path)).rejects.toThrow(cause);
  });
});

// Models in the formats of Marian's family, made from the formats' descriptions and not by the exporters.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { Random } from '#dist/common/random.js';
import { readPieces } from '#dist/data/subwords/read-spm.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { marianCase } from './files.js';

const CONFIG = 'special:model.yml';

const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const u64 = (...values) => bytesOf(BigUint64Array.from(values, BigInt));
const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc((256 - (bytes.length % 256)) % 256)]);

export function writeFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(folder, name), contents);
}

/** A model's arrays, with changes to its options. */
export async function arraysOf(path, changes = {}) {
  const arrays = await readNpz(path, 'model');
  const options = parse(bytesOf(arrays.get(CONFIG).data).toString().replace(/\0+$/, ''));
  const data = Int8Array.from(Buffer.from(`${stringify({ ...options, ...changes })}\0`));
  return arrays.set(CONFIG, { shape: [data.length], data });
}

/** Each item is { name, type, shape, bytes }. As in the fork, the options are not padded. */
export function binOf(items, version = 1) {
  const data = items.map(({ name, bytes }) => (name === CONFIG ? bytes : padded(bytes)));
  const header = Buffer.concat([
    u64(version, items.length),
    ...items.map(({ name, type, shape }, i) =>
      u64(name.length + 1, type, shape.length, data[i].length),
    ),
    ...items.map(({ name }) => Buffer.from(`${name}\0`)),
    ...items.map(({ shape }) => bytesOf(Int32Array.from(shape))),
  ]);
  const padding = 256 - ((header.length + 8) % 256);
  return Buffer.concat([header, u64(padding), Buffer.alloc(padding), ...data]);
}

function toFloat16(value) {
  const exponent = Math.max(-14, Math.floor(Math.log2(Math.abs(value))));
  const steps = Math.round(Math.abs(value) / 2 ** (exponent - 10));
  return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + steps;
}

function intgemmBytes(name, { shape: [rows, columns], data }, Integers) {
  const furthest = data.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const multiplier = Integers === Int8Array ? 127 / furthest : 1024;
  const placeOf = (i) => (name.includes('Wemb') ? i : (i % rows) * columns + Math.floor(i / rows));
  const integers = Integers.from(data, (_, i) => Math.round(data[placeOf(i)] * multiplier));
  return Buffer.concat([bytesOf(integers), bytesOf(Float32Array.of(multiplier))]);
}

/** The items that marian-conv makes for a type. The fork's come with alphas. */
export function itemsOf(arrays, type) {
  const isFork = type >> 8 === 0x41;
  const items = [...arrays];
  if (isFork) {
    const matrices = [...arrays.keys()].filter((name) => /_W.?$|Wemb$/.test(name));
    const alpha = { shape: [1, 1], data: Float32Array.of(20) };
    items.push(...[...matrices, 'none'].map((name) => [`${name}_QuantMultA`, alpha]));
  }
  return items.map(([name, array]) => {
    const { shape, data } = array;
    if (name === CONFIG) return { name, shape, type: 0x101, bytes: bytesOf(data) };
    if (type === 0x402)
      return { name, shape, type, bytes: bytesOf(Uint16Array.from(data, toFloat16)) };
    if (type === 0x404 || !(/_W.?$/.test(name) || (isFork && name.includes('Wemb'))))
      return { name, shape, type: 0x404, bytes: bytesOf(data) };
    const Integers = (type & 0xff) === 1 ? Int8Array : Int16Array;
    return { name, shape, type, bytes: intgemmBytes(name, array, Integers) };
  });
}

export const OPUS_MODEL = 'opus.spm32k-spm32k.transformer.model1.npz.best-perplexity.npz';
export const OPUS_VOCABULARY = 'opus.spm32k-spm32k.vocab.yml';

/**
 * Lays out a model with tied embeddings as OPUS-MT would, with its ids shuffled. `added` has more
 * tokens, each with the piece whose embedding it gets, and the table lacks the pieces in `left`.
 * Returns the token of each id.
 */
export async function writeOpusFolder(folder, model, spm, { added = {}, left = [] } = {}) {
  const segmenter = readFileSync(spm);
  const pieces = readPieces(segmenter).pieces.map(({ text }) => text);
  const random = new Random(5);
  const tokens = [...pieces.filter((piece) => !left.includes(piece)), ...Object.keys(added)]
    .map((token) => [random.uniform(), token])
    .toSorted(([a], [b]) => a - b)
    .map(([, token]) => token);
  const rowOf = (token) => pieces.indexOf(Object.hasOwn(added, token) ? added[token] : token);

  const arrays = await arraysOf(model, { 'dim-vocabs': [tokens.length, tokens.length] });
  const { shape, data: table } = arrays.get('Wemb');
  const width = shape[1];
  const rows = tokens.flatMap((token) => [
    ...table.subarray(rowOf(token) * width, (rowOf(token) + 1) * width),
  ]);
  arrays.set('Wemb', { shape: [tokens.length, width], data: Float32Array.from(rows) });
  const bias = arrays.get('decoder_ff_logit_out_b').data;
  arrays.set('decoder_ff_logit_out_b', {
    shape: [1, tokens.length],
    data: Float32Array.from(tokens, (token) => (pieces.includes(token) ? bias[rowOf(token)] : -60)),
  });

  writeFiles(folder, {
    'source.spm': segmenter,
    'target.spm': segmenter,
    [OPUS_VOCABULARY]: tokens.map((token, id) => `${JSON.stringify(token)}: ${id}\n`).join(''),
    'preprocess.sh': '#!/bin/bash\n',
    'decoder.yml': stringify({
      'relative-paths': true,
      models: [OPUS_MODEL],
      vocabs: [OPUS_VOCABULARY, OPUS_VOCABULARY],
      'beam-size': 4,
      normalize: 0.6,
      'word-penalty': 0,
      'mini-batch': 1,
      'maxi-batch': 1,
      'maxi-batch-sort': 'src',
    }),
  });
  await writeNpz(join(folder, OPUS_MODEL), arrays);
  return tokens;
}

/** The recorded SentencePiece case, with its starting model laid out in opus/. */
export async function withOpusFolder() {
  const folder = marianCase('sentencepiece');
  const tokens = await writeOpusFolder(
    folder.at('opus'),
    folder.at('start.npz'),
    folder.at('vocab.spm'),
  );
  return { ...folder, tokens };
}

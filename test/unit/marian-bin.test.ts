import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parseVocabulary } from '#dist/data/vocabulary-formats.js';
import { readBinFile } from '#dist/models/formats/marian/read-bin.js';
import { declaredArchitecture } from '#dist/models/model-file.js';
import { largestDifference } from '../support/compare.js';
import { marianCase } from '../support/files.js';
import { arraysOf, binOf, itemsOf } from '../support/marian-formats.js';

async function converted(type, changes, name = 'sentencepiece') {
  const folder = marianCase(name);
  const arrays = await arraysOf(folder.at('start.npz'), changes);
  const read = (bytes) => {
    folder.write('model.bin', bytes);
    return readBinFile(folder.at('model.bin'));
  };
  return { arrays, items: itemsOf(arrays, type), read };
}

// Each with the largest error of rounding, in a tensor whose largest weight is `most`.
describe.for([
  ['float32', 0x404, () => 0],
  ['float16', 0x402, (most) => Math.max(most / 2048, 2 ** -25)],
  ["Marian's intgemm8", 0x10001, (most) => most / 254 + 1e-6],
  ["Marian's intgemm16", 0x10002, () => 1 / 2048 + 1e-6],
  ["Bergamot's intgemm8", 0x4101, (most) => most / 254 + 1e-6],
  ["Bergamot's intgemm16", 0x4102, () => 1 / 2048 + 1e-6],
])('a .bin of %s', ([, type, rounding]) => {
  test.for([
    ['plain', (bytes) => bytes],
    ['gzipped', gzipSync],
  ])('has the tensors of its .npz and no alphas, %s', async ([, pack]) => {
    const { arrays, items, read } = await converted(type);
    const { tensors } = await read(pack(binOf(items)));
    arrays.delete('special:model.yml');
    expect([...tensors.keys()]).toEqual([...arrays.keys()]);
    for (const [name, { shape, data }] of arrays) {
      expect(tensors.get(name).shape).toEqual(shape);
      const most = Math.max(...data.map(Math.abs));
      expect(largestDifference(tensors.get(name).data, data), name).toBeLessThanOrEqual(
        rounding(most),
      );
    }
  });
});

test('the options that Marian 1.9 and the fork store are accepted', async () => {
  const stored = {
    version: 'v1.9.56 94aeaa4 2021-04-28 00:28:35 +0100',
    'input-types': [],
    'special-vocab': [],
    'bert-train-type-embeddings': true,
    'bert-type-vocab-size': 2,
    'dec-cell-base-depth': 2,
    'dim-rnn': 1024,
    'enc-type': 'bidirectional',
    'lemma-dim-emb': 0,
    'transformer-aan-activation': 'swish',
    'transformer-pool': false,
    'transformer-tied-layers': [],
    'transformer-train-position-embeddings': false,
    ulr: false,
    'ulr-dim-emb': 0,
    'ulr-trainable-transformation': false,
  };
  const { items, read } = await converted(0x4101, stored, 'ssru-aligned');
  expect(declaredArchitecture(await read(binOf(items)))).toMatchObject({ 'dec-cell': 'ssru' });
});

test.for([{ 'transformer-preprocess': 'n' }, { 'transformer-ffn-activation': 'gelu' }])(
  "Bergamot's file is refused where Bergamot computes otherwise: %o",
  async (changes) => {
    const { items, read } = await converted(0x4101, changes);
    await expect(read(binOf(items))).rejects.toThrow(
      new RegExp(`model.bin .* computes "${Object.keys(changes)}"`),
    );
  },
);

describe('a .bin is refused by name', () => {
  const withFirst = (items, change) => binOf([{ ...items[0], ...change }, ...items.slice(1)]);
  const withNumber = (items, place, value) => {
    const bytes = binOf(items);
    bytes.writeBigUInt64LE(BigInt(value), 8 * place);
    return bytes;
  };

  test.for([
    ['encrypted', (items) => binOf(items, 2), /it is encrypted/],
    [
      'packed',
      (items) => withFirst(items, { type: 0x1801 }),
      /type is packed8avx2, .* marian-conv/,
    ],
    ['for one processor', (items) => withFirst(items, { type: 0x12001 }), /intgemm8avx512, /],
    ['of an unknown type', (items) => withFirst(items, { type: 0x777 }), /type is 0x777/],
    ['with a larger shape', (items) => withFirst(items, { shape: [6e4, 6e4] }), /does not fit/],
    ['with a smaller shape', (items) => withFirst(items, { shape: [2, 2] }), /does not fit/],
    ['with a negative shape', (items) => withFirst(items, { shape: [-80, -32] }), /does not fit/],
    ['with a repeated name', (items) => binOf([...items, items[0]]), /two arrays named Wemb/],
    ['with too many items', (items) => withNumber(items, 1, 2 ** 40), /limit of 65,535 arrays/],
    ['with a vast name', (items) => withNumber(items, 2, 2 ** 40), /a name claims more/],
    ['with too many axes', (items) => withNumber(items, 4, 2 ** 40), /limit of 32 axes/],
    ['with vast data', (items) => withNumber(items, 5, 2 ** 60), /cut short/],
    ['gzipped, with vast data', (items) => gzipSync(withNumber(items, 5, 2 ** 30)), /cut short/],
    ['longer than it says', (items) => Buffer.concat([binOf(items), Buffer.of(0)]), /longer/],
    [
      'with no multiplier',
      (items) => withFirst(items, { bytes: Buffer.alloc(2564) }),
      /multiplier/,
    ],
    ['of another program', () => Buffer.alloc(64, 6), /not in Marian's binary format/],
    ['in zstd', () => Buffer.from('28b52ffd'.padEnd(64, '0'), 'hex'), /zstd -dc/],
    ['a pointer', () => 'version https://git-lfs.github.com/spec/v1\noid sha256:0\n', /Git LFS/],
    [
      'with a wrong checksum',
      (items) =>
        gzipSync(binOf(items)).map((byte, i, all) => (i === all.length - 6 ? ~byte : byte)),
      /damaged/,
    ],
  ])('if it is %s', async ([, make, cause]) => {
    const { items, read } = await converted(0x4101);
    const { message } = await read(make(items)).catch((error) => error);
    expect(message).toMatch(/^Cannot read the model .*model\.bin: /);
    expect(message).toMatch(cause);
  });

  test('wherever it is cut', async () => {
    const { items, read } = await converted(0x4101);
    for (const bytes of [binOf(items), gzipSync(binOf(items))]) {
      for (const length of [0, 1, 12, 100, 3000, 6000, bytes.length >> 1, bytes.length - 1]) {
        await expect(read(bytes.subarray(0, length))).rejects.toThrow(
          /model\.bin: .*(cut short|unexpected end)/,
        );
      }
    }
  });
});

test("a vocabulary may have what OPUS-MT's have, though YAML forbids it", () => {
  const keys = ['"a\x1B"', 'b\x96', '"\x80"', '? "\\N"\n', "''", 'null', "'<<'", '=', '">>de<<"'];
  const text = `${keys.map((key, id) => `${key}: ${id}\n`).join('')}\n`;
  expect([...parseVocabulary(text, 'yaml', 'vocab.yml').ids.keys()]).toEqual([
    'a\x1B',
    'b\x96',
    '\x80',
    '\x85',
    '',
    'null',
    '<<',
    '=',
    '>>de<<',
  ]);
});

import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { deflateRawSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { readConfigFile } from '#dist/config/config-file.js';
import { collectWords } from '#dist/data/create-vocabulary.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { readProgressFile } from '#dist/training/checkpoint/progress-file.js';
import { readModelFile } from '#dist/models/formats/npz.js';
import { storedArchitecture } from '#dist/models/model-file.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const SPECIALS = '</s>: 0\n<unk>: 1\n';

/** Nine short lines that stand for a billion values. */
const laughs = range(9).map((i) => `&a${i} [${range(10).map(() => (i ? `*a${i - 1}` : 'x'))}]`);
const BOMB = `dim-vocabs:\n${laughs.map((line) => `  - ${line}\n`).join('')}`;

/** Stands for 8 GB of zeros, which take no room on the disk. */
const VAST = '';

// prettier-ignore
test.for([
  ['a vast config', readConfigFile, 'a.yml', VAST, /config file .*a.yml: .*limit of 1,048,576 bytes/],
  ['a config that unpacks to 2 MB', readConfigFile, 'a.yml', gzipSync('#'.repeat(2 ** 21)), /a.yml: it expands to .*limit of 1,048,576 bytes/],
  ['a config of aliases', readConfigFile, 'a.yml', BOMB, /a.yml: its aliases expand .*limit of 2,097,152/],
  ['an alias inside its anchor', readConfigFile, 'a.yml', 'vocabs: &a [*a]', /a.yml: .*limit of 20 levels/],
  ['deep nesting', readConfigFile, 'a.yml', `vocabs: ${'['.repeat(99_999)}`, /a.yml: .*limit of 20 levels at line 1/],
  ['a progress file of aliases', readProgressFile, 'a.yml', BOMB, /a.yml: its aliases expand/],
  ['a vast vocabulary', readVocabulary, 'v.txt', VAST, /vocabulary .*v.txt: .*limit of 134,217,728 bytes/],
  ['a vast SentencePiece model', readVocabulary, 'v.spm', VAST, /v.spm: .*limit of 134,217,728 bytes/],
  ['a vocabulary of too many words', readVocabulary, 'v.txt', 'a\n'.repeat(4_000_003), /v.txt: .*limit of 4,000,000 entries/],
  ['a vast id', readVocabulary, 'v.yml', `${SPECIALS}a: 4000000`, /v.yml: the id of "a" .*limit of 4,000,000/],
  ['a vocabulary of aliases', readVocabulary, 'v.yml', SPECIALS + BOMB, /v.yml: The entry for dim-vocabs is not/],
])('%s is refused', async ([, read, name, contents, cause]) => {
  const path = scratch({ [name]: contents }).at(name);
  if (contents === VAST) truncateSync(path, 2 ** 33);
  await expect(async () => read(path)).rejects.toThrow(cause);
});

const claiming = (name, value) => (text) =>
  text.replace(new RegExp(`^${name}:.*`, 'm'), `${name}: ${value}`);

// prettier-ignore
test.for([
  ['aliases', () => BOMB, /start.npz: its aliases expand/],
  ['2 MB of options', () => '#'.repeat(2 ** 21), /start.npz: .*limit of 1,048,576 bytes/],
  ['1e9 layers', claiming('enc-depth', '1e9'), /start.npz .*"enc-depth" .*at most 1000\)/],
  ['a width of 1e9', claiming('dim-emb', '1e9'), /start.npz .*"dim-emb" .*at most 65536\)/],
  ['more layers than it has', claiming('enc-depth', 1000), /start.npz has no tensor encoder_l\d+_self_Wq/],
  ['a width that it has not', claiming('dim-emb', 65_536), /start.npz has shape \[65, 32\], .* \[65, 65536\]/],
])('a model that stores %s is refused', async ([, change, cause]) => {
  const path = smallRun().at('start.npz');
  const arrays = await readNpz(path, 'model');
  const text = new TextDecoder().decode(arrays.get('special:model.yml').data);
  const data = new Int8Array(Buffer.from(change(text)));
  await writeNpz(path, arrays.set('special:model.yml', { shape: [data.length], data }));
  await expect(async () => storedArchitecture(await readModelFile(path), {})).rejects.toThrow(cause);
});

const arrayOf = (shape) => ({ shape, data: new Float32Array(1) });

test.for([
  [[1e9, 1e9], /array a: it claims more than the limit of 4,000,000,000 elements/],
  [[0, 1e15], /array a: it claims more than the limit/],
  [[1e9], /array a: it is cut short/],
  [range(33).fill(1), /array a: it has more than the limit of 32 axes/],
])('an array that claims the shape %j is refused', async ([shape, cause]) => {
  const path = scratch().at('a.npz');
  await writeNpz(path, new Map([['a', arrayOf(shape)]]));
  await expect(readNpz(path, 'model')).rejects.toThrow(cause);
});

test.for([
  [
    'a size of 4 GB',
    [1e9],
    4e9 + 128,
    /a.npz: it expands to more than the limit of 100 times its size/,
  ],
  ['a shape of 4 GB', [1e9], 1000, /array a: it is cut short/],
  ['more than it inflates to', [100], 1000, /array a: it is cut short/],
])('a deflated array that claims %s is refused', async ([, shape, size, cause]) => {
  const path = scratch().at('a.npz');
  await writeNpz(path, new Map([['a', arrayOf(shape)]]));
  const stored = readFileSync(path);
  // The header of a.npy has the method at 8, and the two sizes at 18 and 22.
  const header = stored.subarray(0, 35);
  const end = header.length + header.readUInt32LE(22);
  const packed = deflateRawSync(stored.subarray(header.length, end));
  header.writeUInt16LE(8, 8);
  header.writeUInt32LE(packed.length, 18);
  header.writeUInt32LE(size, 22);
  writeFileSync(path, Buffer.concat([header, packed, stored.subarray(end)]));
  await expect(readNpz(path, 'model')).rejects.toThrow(cause);
});

test('words are not collected without end', async () => {
  function* endless() {
    for (let i = 0; ; i++) yield [`${i}`.padEnd(2 ** 19, 'x')];
  }
  await expect(collectWords(endless())).rejects.toThrow(/limit of 134,217,728 bytes/);
});

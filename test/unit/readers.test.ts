// Properties of the readers of vocabularies, configs and npz files.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { range, sizeOf } from '#dist/common/numbers.js';
import { readConfigFile } from '#dist/config/config-file.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { formatVocabulary } from '#dist/data/vocabulary-formats.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { formatYaml } from '#dist/io/yaml.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { marianCase, scratch } from '../support/files.js';

const check = (numRuns, ...property) =>
  fc.assert(fc.asyncProperty(...property), { seed: 1, numRuns });

/** Saves each text under a new name: some file systems sync a file that is overwritten. */
function saver(ending) {
  const folder = scratch();
  let count = 0;
  return (contents) => {
    folder.write(`${++count}.${ending}`, contents);
    return folder.at(`${count}.${ending}`);
  };
}

const AWKWARD = [
  ...'null ~ true 1e3 007 << __proto__ constructor toString --- ... \\_ \\N'.split(' '),
  ...'#:-?"\'[]{},*&!%@`|>\\=\t\r\0\x1b\x7f\x85\xa0\u2028\uFEFF\uFFFE\uFFFF😀',
  '語'.repeat(400),
];
const piece = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: 'binary', maxLength: 3 }));
const anyText = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(''));

/** The same lines, as other editors and systems save them. */
const resaving = fc
  .subarray([
    (text) => text.replaceAll('\n', '  \n'),
    (text) => text.slice(0, -1),
    (text) => text.replaceAll('\n', '\r\n'),
    (text) => `\uFEFF${text}`,
  ])
  .map((changes) => (text) => changes.reduce((result, change) => change(result), text));

describe('vocabularies', () => {
  async function idsOf(words, path) {
    const vocabulary = (await readVocabulary(path)).cutTo(Infinity);
    return words.map((word) => vocabulary.encode(word)[0]);
  }

  test.for([
    ['yaml', 'yml'],
    ['json', 'json'],
    ['text', 'txt'],
  ])('any tokens come back from %s, however it is saved', async ([kind, ending]) => {
    const save = saver(ending);
    const token = anyText.filter((word) => /^[^ \n]+$/.test(word));
    const tokens = fc.uniqueArray(token, { maxLength: 20 });
    await check(100, tokens, resaving, async (others, resave) => {
      const words = ['</s>', '<unk>', ...others];
      const path = save(resave(formatVocabulary(words, kind)));
      // A line cannot end in a carriage return of its own.
      const kept = words.filter((word) => kind !== 'text' || !word.endsWith('\r'));
      expect(await idsOf(kept, path)).toEqual([...kept.keys()]);
    });
  });

  test.for([
    ['v.YML', '</s>: 0\n<unk>: 1\n', /its name must end in .yml/],
    ['v.txt', '</s>\r<unk>\r\n', /not in a carriage return alone/],
    ['v.txt', '</s>\n<unk>\na\na\n', /"a" is listed twice, the second time in line 4/],
    ['v.txt', Buffer.from('</s>\n\xe9\n', 'latin1'), /v.txt: line 2 is not UTF-8/],
    ['v.yml', Buffer.from('\uFEFF</s>: 0', 'utf16le'), /it is UTF-16.*iconv -f UTF-16 -t UTF-8/],
    ['v.spm', gzipSync('pieces'), /it is compressed with gzip.*gzip -dc/],
  ])('%s with %j is refused with the cause', async ([name, text, cause]) => {
    await expect(readVocabulary(scratch({ [name]: text }).at(name))).rejects.toThrow(cause);
  });

  test.for([
    ['v.txt', '</s>\r<unk>\ra\r'],
    ['v.yml', '</s>: 0\r<unk>: 1\ra: 2\r'],
    ['v.txt.gz', gzipSync('</s>\n<unk>\na\n')],
  ])('%s is read with carriage returns for line ends, or gzipped', async ([name, contents]) => {
    const path = scratch({ [name]: contents }).at(name);
    expect(await idsOf(['</s>', '<unk>', 'a'], path)).toEqual([0, 1, 2]);
  });

  test.for([
    ['v.yml', '</s>: 0\n<unk>: 1\n? a\n: 2\n"a": 3\n7: 4\n<unk>: 5\n'],
    ['v.json', '{"</s>": 0, "<unk>": 1, "a": 2, "a": 3, "7": 4, "<unk>": 5}'],
  ])(
    'a word that %s lists twice has its first id, and the second keeps its row',
    async ([name, text]) => {
      const path = scratch({ [name]: text }).at(name);
      expect(await idsOf(['<unk>', 'a', '7', 'strange'], path)).toEqual([1, 2, 4, 1]);
      expect((await readVocabulary(path)).size).toBe(6);
    },
  );

  test('words that YAML 1.1 takes for numbers are quoted', () => {
    const words = [
      '1_000',
      '-1_0.5',
      '0x_f',
      '0b1_0',
      '0_7',
      '1_0:30',
      '.5_',
      '=',
      '<<',
      '2020-01-02',
    ];
    expect(formatVocabulary(words)).toBe(words.map((word, id) => `"${word}": ${id}\n`).join(''));
  });

  test('a damaged SentencePiece model is refused', async () => {
    const bytes = readFileSync(marianCase('sentencepiece').at('vocab.spm'));
    const save = saver('spm');
    // A piece is a tag, a length and so many bytes.
    const afterPieces = (count) => range(count).reduce((at) => at + 2 + bytes[at + 1], 0);
    const secondUnknown = Buffer.of(10, 5, 10, 1, 1, 24, 2);
    await expect(readVocabulary(save(bytes.subarray(0, afterPieces(50))))).rejects.toThrow(
      /cut short/,
    );
    await expect(readVocabulary(save(Buffer.concat([bytes, secondUnknown])))).rejects.toThrow(
      /damaged/,
    );
  });

  test('what yaml-cpp leaves unquoted is read as the word it is', async () => {
    const words = ['</s>', '<unk>', '\r', '\ra', 'a\rb', 'a\r', '\uFFFE', 'a\uFFFF', '<<', '...'];
    const text = words.map((word, id) => `${word}: ${id}`).join('\n');
    expect(await idsOf(words, scratch({ 'v.yml': text }).at('v.yml'))).toEqual([...words.keys()]);
  });

  test('what yaml-cpp would misread is written in a form that it reads', () => {
    const long = '語'.repeat(400);
    expect(formatVocabulary(['a\xa0b', '\x85', '\\_\x85', '\\N', long])).toBe(
      `"a\\xA0b": 0\n"\\x85": 1\n"\\\\_\\x85": 2\n\\N: 3\n? ${long}\n: 4\n`,
    );
  });
});

describe('configs', () => {
  const value = fc.oneof(anyText, fc.array(anyText, { maxLength: 3 }));
  const config = fc.dictionary(fc.stringMatching(/^[a-z][a-z-]{0,9}$/), value, {
    minKeys: 1,
    noNullPrototype: true,
  });
  const oneLine = (options) => !JSON.stringify(options).includes('\\n');

  test('any values come back, however the file is saved', async () => {
    const save = saver('yml');
    await check(100, config.filter(oneLine), resaving, async (options, resave) => {
      expect(readConfigFile(save(resave(formatYaml(options))))).toEqual(options);
      expect(parse(formatYaml(options), { version: '1.1' })).toEqual(options);
    });
  });

  test('a value of any form is taken, or refused with the name of its option', async () => {
    const save = saver('yml');
    const name = fc.constantFrom(...Object.keys(trainingOptions).filter((n) => n !== 'config'));
    await check(200, name, fc.jsonValue({ maxDepth: 2 }), async (option, anything) => {
      const path = save(stringify({ [option]: anything }));
      try {
        resolveOptions(trainingOptions, { config: path });
      } catch (error) {
        expect(error.message).toContain(`${path}: Option "${option}" must be`);
      }
    });
  });

  test('a few anchors and aliases work', () => {
    const { at } = scratch({ 'a.yml': 'vocabs: [&v v.yml, *v]' });
    expect(readConfigFile(at('a.yml'))).toEqual({ vocabs: ['v.yml', 'v.yml'] });
  });
});

describe('npz', () => {
  const array = fc.array(fc.nat(4), { maxLength: 3 }).chain((shape) => {
    const length = { minLength: sizeOf(shape), maxLength: sizeOf(shape) };
    const kinds = [fc.float32Array, fc.float64Array, fc.int8Array].map((kind) => kind(length));
    return fc.oneof(...kinds).map((data) => ({ shape, data }));
  });
  const archive = fc
    .array(fc.tuple(fc.string({ unit: 'binary' }), array), { minLength: 1, maxLength: 3 })
    .map((entries) => new Map(entries));

  test('any arrays come back', async () => {
    const path = scratch().at('a.npz');
    await check(40, archive, async (arrays) => {
      await writeNpz(path, arrays);
      expect(await readNpz(path, 'model')).toEqual(arrays);
    });
  });

  test.for([
    ['cut anywhere', (bytes, at) => bytes.subarray(0, at)],
    ['with any byte changed', (bytes, at, mask) => bytes.with(at, bytes[at] ^ mask)],
  ])('a file %s gives its own arrays, or says what is wrong', async ([, damage]) => {
    const [path, save] = [scratch().at('a.npz'), saver('npz')];
    const harm = fc.tuple(fc.noBias(fc.nat()), fc.integer({ min: 1, max: 255 }));
    await check(
      15,
      archive,
      fc.array(harm, { minLength: 20, maxLength: 20 }),
      async (arrays, harms) => {
        await writeNpz(path, arrays);
        const bytes = readFileSync(path);
        for (const [at, mask] of harms) {
          const damaged = save(damage(bytes, at % bytes.length, mask));
          const result = await readNpz(damaged, 'model').catch((error) => error);
          if (result instanceof Map) expect(result).toEqual(arrays);
          else expect(result.message).toMatch(/^Cannot read the model .*npz: (array [^]*: )?its? /);
        }
      },
    );
  });
});

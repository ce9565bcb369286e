import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLineGroups, readLinesOrFaults, readParallelBlocks, textFile } from '#dist/io/lines.js';
import { collect } from '../support/corpora.js';
import { scratch } from '../support/files.js';

const MEBIBYTE = 2 ** 20;

function sourceOf(name, bytes, chunkBytes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunkBytes)
    chunks.push(bytes.subarray(at, at + chunkBytes));
  return { name, open: () => Readable.from(chunks) };
}

async function columnsOf(...sources) {
  const groups = await collect(readParallelBlocks(sources));
  return sources.map((_, i) => groups.flatMap((blocks) => blocks[i].lines()));
}

const line = fc.string({
  unit: fc.constantFrom('a', ' ', '\t', 'ä', '語', '😀', '\ra', '\u2028', '\0'),
});
const form = fc.record({
  mark: fc.constantFrom('', '\uFEFF'),
  newline: fc.constantFrom('\n', '\r\n'),
  isEnded: fc.boolean(),
  chunkBytes: fc.integer({ min: 1, max: 40 }),
});

test('lines stay in step, whatever the form of each file and wherever its reads end', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.tuple(line, line)),
    form,
    form,
    async (rows, ...forms) => {
      const columns = forms.map((_, i) => rows.map((row) => row[i]));
      const sources = forms.map(({ mark, newline, isEnded, chunkBytes }, i) => {
        const text = columns[i].map((each) => each + newline).join('');
        // Without any line feed, carriage returns would end lines.
        const needsEnd = !columns[i].at(-1) || (rows.length === 1 && columns[i][0].includes('\r'));
        const cut = isEnded || needsEnd ? text : text.slice(0, -newline.length);
        return sourceOf('text', Buffer.from(mark + cut), chunkBytes);
      });
      expect(await columnsOf(...sources)).toEqual(columns);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('the line that is not UTF-8 is named', async () => {
  const bad = fc.constantFrom([0xe9], [0xff, 0xfe], [0xe8, 0xaa], [0xed, 0xa0, 0x80]);
  const rest = fc.constantFrom('', '\n', 'a\nb\n');
  const property = fc.asyncProperty(
    fc.array(line),
    bad,
    rest,
    form,
    async (lines, bytes, after, { chunkBytes }) => {
      const before = lines.map((each) => `${each}\n`).join('');
      const text = Buffer.concat([before, bytes, after].map((part) => Buffer.from(part)));
      await expect(columnsOf(sourceOf('text', text, chunkBytes))).rejects.toThrow(
        `text, line ${lines.length + 1}: the text is not UTF-8`,
      );
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('a line may have 1 MiB and no more', async () => {
  const read = (bytes) =>
    columnsOf(sourceOf('text', Buffer.from(`a\n${'x'.repeat(bytes)}\nb\n`), 2 ** 16));
  expect((await read(MEBIBYTE))[0].map(({ length }) => length)).toEqual([1, MEBIBYTE, 1]);
  await expect(read(MEBIBYTE + 1)).rejects.toThrow('text, line 2: longer than the limit of 1 MiB');
});

test('reading can go on past a line that is too long, wherever its end falls', async () => {
  const long = 'x'.repeat(2 * MEBIBYTE - 3);
  const { at } = scratch({ text: `a\n${long}\nb\n${long}x\n\n${long}` });
  const lines = (await collect(readLinesOrFaults([textFile(at('text'))]))).flat();
  expect(lines.map((each) => each.message?.match(/line \d: longer/)[0] ?? each[0])).toEqual([
    'a',
    'line 2: longer',
    'b',
    'line 4: longer',
    '',
    'line 6: longer',
  ]);
});

test('carriage returns end lines in a text that has no line feed, whatever its size', async () => {
  const lines = Array.from({ length: 30_000 }, (_, i) => 'ä'.repeat(i % 90));
  const read = (text) => columnsOf(sourceOf('text', Buffer.from(text), 2 ** 16));
  expect(await read('\uFEFFa\r\rb\r')).toEqual([['a', '', 'b']]);
  expect(await read(lines.join('\r'))).toEqual([lines]);
  await expect(read(`${lines.join('\r')}\na\n`)).rejects.toThrow(/its lines are unclear/);
});

test.for([
  ['text', gzipSync('a\nb\n')],
  ['text.gz', 'a\nb\n'],
])('the contents of %s, not its name, say whether it is gzipped', async ([name, contents]) => {
  const groups = await collect(readLineGroups(scratch({ [name]: contents }).at(name)));
  expect(groups.flat()).toEqual(['a', 'b']);
});

// The first three are how xz, bzip2 and zstd begin a file.
test.for([
  ['compressed with xz', 'xz -dc', Buffer.from('fd377a585a000004e6d6b446', 'hex')],
  ['compressed with bzip2', 'bzip2 -dc', Buffer.from('BZh91AY&SY\xff', 'latin1')],
  ['compressed with zstd', 'zstd -dc', Buffer.from('28b52ffd0458110000610a', 'hex')],
  ['UTF-16, not UTF-8', 'iconv -f UTF-16 -t UTF-8', Buffer.from('\uFEFFa\n', 'utf16le')],
  ['UTF-16, not UTF-8', 'iconv -f UTF-16LE -t UTF-8', Buffer.from('a dog\n', 'utf16le')],
])('a text that is %s is refused with the advice %s', async ([kind, command, contents]) => {
  const path = scratch({ 'my text': contents }).at('my text');
  await expect(collect(readLineGroups(path))).rejects.toThrow(
    `it is ${kind}. In its place give <(${command} '${path}')`,
  );
});

test('a line that never ends is refused soon after the limit', async () => {
  let given = 0;
  const endless = new Readable({
    read(size) {
      given += size;
      this.push(Buffer.alloc(size, 'x'));
    },
  });
  await expect(columnsOf({ name: 'text', open: () => endless })).rejects.toThrow(/line 1: longer/);
  expect(given).toBeLessThan(2 * MEBIBYTE);
});

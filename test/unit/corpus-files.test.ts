// Corpora as they come, and their faults.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import {
  cleanEpoch,
  collect,
  examplesOf,
  filesOf,
  ON_DISK,
  openCorpus,
  PAIRS,
  sidesOf,
  SMALL,
  sortedLines,
  TSV,
} from '../support/corpora.js';
import { scratch } from '../support/files.js';

describe.for([
  ['in memory', {}],
  ['on disk', ON_DISK],
])('%s', ([, opening]) => {
  const empty = [
    ['', ''],
    ['a', '  '],
    ['', 'b'],
  ];
  const withEmpty = PAIRS.flatMap((pair, i) => (i % 20 ? [pair] : [...empty, pair]));

  test.for([
    ['CRLF', filesOf(PAIRS, (text) => text.replaceAll('\n', '\r\n'))],
    ['a byte-order mark', filesOf(PAIRS, (text) => `\uFEFF${text}`)],
    ['no final newline', filesOf(PAIRS, (text) => text.slice(0, -1))],
    ['repeated spaces', filesOf(PAIRS, (text) => text.replaceAll(/[abä]/g, '  $& '))],
    ['empty pairs', filesOf(withEmpty)],
    ['empty lines with CRLF', filesOf(PAIRS, (text) => text.replaceAll('\n', '\r\n\r\n'))],
  ])("%s gives the clean file's batches", async ([, files]) => {
    for (const format of [{}, TSV]) {
      const { epoch } = await openCorpus(scratch(files), { ...SMALL, ...format }, opening);
      expect(sidesOf(await epoch())).toEqual(await cleanEpoch());
    }
  });

  test('gzip and annotation files keep in step', async () => {
    const { source, target } = filesOf(PAIRS);
    const folder = scratch({ 's.gz': gzipSync(source), target, weights: range(60).join('\n') });
    const options = {
      ...SMALL,
      'train-sets': ['s.gz', 'target'],
      'data-weighting': folder.at('weights'),
    };
    const batches = await (await openCorpus(folder, options, opening)).epoch();
    expect(sidesOf(batches)).toEqual(await cleanEpoch());
    for (const { line, weights } of examplesOf(batches).flat()) expect(weights[0]).toBe(line);
  });

  test('dropped pairs are counted by reason, once', async () => {
    const { epoch, log } = await openCorpus(scratch(filesOf(withEmpty)), SMALL, opening);
    await epoch();
    await epoch({ epoch: 2 });
    expect(log.filter((line) => line.includes('dropped'))).toEqual([
      '[data] Read 55 sentences; dropped 9 with an empty side and 5 longer than max-length 11',
    ]);
  });

  test('the option that drops every pair is named', async () => {
    const opened = openCorpus(scratch(filesOf([['a b', 'a']])), { 'max-length': 2 }, opening);
    await expect(opened.then(({ epoch }) => epoch())).rejects.toThrow(
      /Nothing to train on .* 1 longer than max-length 2. Raise "max-length"/,
    );
  });

  test.for([
    [{}, 'a\tb\n\na\n', /all, line 3: expected 2 fields between tabs, not 1/],
    [{}, 'a\tb\na\tb\t\n', /all, line 2: expected 2 fields between tabs, not 3/],
    [{}, Buffer.from('a\tb\n\xe4\tb\n', 'latin1'), /all, line 2: the text is not UTF-8/],
    [{}, '', /Nothing to train on in .*all: there are no lines/],
    [{}, '\n \t\n', /Nothing to train on .* 2 with an empty side/],
    [{ 'guided-alignment': '2' }, 'a\tb\t0-0\na\tb\t0-7\n', /all, line 2: 0-7 is outside/],
    [{ 'data-weighting': '0' }, '1\ta\tb\nNaN\ta\tb\n', /all, line 2: "NaN" is not made of/],
  ])('%j with %j is refused before the first batch', async ([options, all, cause]) => {
    await expect(openCorpus(scratch({ all }), { ...TSV, ...options }, opening)).rejects.toThrow(
      cause,
    );
  });
});

test('a corpus that is replaced between epochs is trained on as it then is', async () => {
  const folder = scratch(filesOf(PAIRS));
  const { epoch } = await openCorpus(folder, TSV, ON_DISK);
  await epoch();
  folder.write('all', 'a\tb\n'.repeat(90));
  expect(sortedLines(await epoch({ epoch: 2 }))).toEqual(range(90));
});

describe('a signal', () => {
  test('ends a shuffle, but not the batches after it', async () => {
    const { epoch, batches } = await openCorpus(scratch(filesOf(PAIRS)), SMALL, ON_DISK);
    await expect(epoch({ signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
    const controller = new AbortController();
    const pass = batches({ signal: controller.signal });
    const { value: first } = await pass.next();
    controller.abort();
    expect(sidesOf([first, ...(await collect(pass))])).toEqual(await cleanEpoch());
  });
});

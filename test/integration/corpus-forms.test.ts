// The same corpus in each form that Marian reads must train to the same costs.
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { costLines, expectRefusal, graphgroup, start } from '../support/cli.js';
import { expectSameLines, tensorsOf } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

function tsvOf(folder, ...names) {
  const columns = names.map((name) => linesOf(folder.read(name)));
  return columns[0].map((_, i) => `${columns.map((column) => column[i]).join('\t')}\n`).join('');
}

async function expectRecordedCosts(folder, flags, options) {
  const { log } = await graphgroup(folder, `train -c config.yml --after 5u ${flags}`, options);
  expectSameLines(costLines(log), linesOf(folder.read('train.expected')).slice(0, 5));
}

test('gzipped files', async () => {
  const folder = marianCase('postnorm-adam');
  for (const name of ['train.en', 'train.de'])
    folder.write(`${name}.gz`, gzipSync(folder.read(name)));
  await expectRecordedCosts(folder, '-t train.en.gz train.de.gz');
});

test.for([
  '--tsv --guided-alignment 0',
  '--tsv --guided-alignment none --input-types alignment sequence sequence',
])('TSV with alignments: %s', async (flags) => {
  const folder = marianCase('ssru-aligned');
  folder.write('all.tsv', tsvOf(folder, 'train.align', 'train.en', 'train.de'));
  await expectRecordedCosts(folder, `-t all.tsv ${flags}`);
});

test('TSV with weights from standard input', async () => {
  const folder = marianCase('weighted-deep-ffn');
  const input = tsvOf(folder, 'train.en', 'train.de', 'train.weights');
  await expectRecordedCosts(folder, '-t - --data-weighting 2', { input });
});

test('the same weight on each word of a sentence', async () => {
  const folder = marianCase('weighted-deep-ffn');
  const weights = linesOf(folder.read('train.weights'));
  const lines = linesOf(folder.read('train.de')).map((line, i) =>
    `${line} </s>`.replaceAll(/\S+/g, weights[i]),
  );
  folder.write('words', lines.join('\n'));
  await expectRecordedCosts(folder, '--data-weighting words --data-weighting-type word');
});

test.for([
  ['vocab.txt', (ids) => Object.keys(ids).join('\r\n')],
  ['vocab.json', (ids) => JSON.stringify(ids)],
])('the vocabulary as %s', async ([name, format]) => {
  const folder = marianCase('postnorm-adam');
  folder.write(name, format(parse(folder.read('vocab.yml'))));
  await expectRecordedCosts(folder, `-v ${name} ${name}`);
});

test('right-left is the same as reversing the text', async () => {
  const folder = smallRun();
  const reverse = (text) =>
    linesOf(text)
      .map((line) => line.split(' ').toReversed().join(' '))
      .join('\n');
  for (const name of ['train.en', 'train.de', 'test.en'])
    folder.write(`r.${name}`, reverse(folder.read(name)));
  const own = await graphgroup(folder, 'train -c small.yml --right-left');
  const byHand = await graphgroup(folder, 'train -c small.yml -m r.npz -t r.train.en r.train.de');
  expect(costLines(own.log)).toEqual(costLines(byHand.log));
  const { stdout } = await graphgroup(folder, 'translate -c r.npz.decoder.yml -b 1 -i r.test.en');
  expect(
    (await graphgroup(folder, 'translate -c model.npz.decoder.yml -b 1 -i test.en')).stdout,
  ).toBe(`${reverse(stdout)}\n`);
});

describe('standard input', () => {
  test('ends training when it ends', async () => {
    const folder = smallRun();
    const input = tsvOf(folder, 'train.en', 'train.de');
    const { log } = await graphgroup(folder, 'train -c small.yml -t stdin --after 3e', { input });
    expect(costLines(log).at(-1)).toMatch(/^Ep. 1 : Up. 13 : Sen. 400 /);
  });

  test('is trained on while it is still open, and SIGTERM then saves', async () => {
    const folder = smallRun();
    const child = start(folder, 'train -c small.yml -t stdin --shuffle batches --after 99u');
    child.stdin.write(tsvOf(folder, 'train.en', 'train.de'));
    let log = '';
    child.stderr.on('data', (data) => (log += data));
    await expect.poll(() => log, { timeout: 60_000 }).toMatch(/Up. 12 /);
    child.kill('SIGTERM');
    expect(await once(child, 'close')).toEqual([143, null]);
    expect(parse(folder.read('model.npz.progress.yml'))).toMatchObject({
      batches: 12,
      samples: 384,
    });
  });
});

test.for([
  ['-t bad --tsv', 'a\tb\na\tb\tc\n', /bad, line 2: expected 2 fields between tabs, not 3/],
  [
    '-t bad --tsv --guided-alignment 2',
    'a\tb\t0-0 0:1\n',
    /bad, line 1: "0:1" is not an alignment/,
  ],
  [
    '-t bad --tsv --guided-alignment 2',
    'a\tb\t0-5\n',
    /bad, line 1: 0-5 is outside a pair of 1 and 1 tokens/,
  ],
  ['-t bad --tsv --guided-alignment 3', '', /"guided-alignment" must be the number of a field/],
  ['--data-weighting bad', '1\nheavy\n', /bad, line 2: "heavy" is not made of numbers/],
  [
    '--data-weighting bad --data-weighting-type word',
    '1 1\n',
    /bad, line 1: 2 weights for \d+ target tokens/,
  ],
  ['--data-weighting bad', '1\n', /bad ends after 1 and train.en has more/],
  ['--sentencepiece-alphas 0.1', '', /needs a unigram .spm/],
])('%s with %j is refused', async ([flags, contents, cause]) => {
  const folder = smallRun();
  folder.write('bad', contents);
  await expectRefusal(folder, `train -c small.yml ${flags}`, cause);
});

test('mini-batch-fit makes batches in proportion to the workspace and the jobs', async () => {
  const sentences = async (flags) => {
    const { log } = await graphgroup(
      smallRun(),
      `train -c small.yml --mini-batch-fit --maxi-batch 99 --shuffle none --after 1u ${flags}`,
    );
    return Number(/Sen. (\d+)/.exec(log)[1]);
  };
  const few = await sentences('-w 2');
  expect(few).toBeGreaterThan(5);
  expect(await sentences('-w 4')).toBeGreaterThanOrEqual(2 * few);
  expect((await sentences('-w 2 --cpu-threads 2')) / few).toBeCloseTo(2, 0);
});

test('fixed embeddings stay as they were, while the rest trains', async () => {
  const folder = marianCase('prenorm-sgd');
  await graphgroup(folder, 'train -c config.yml --after 3u -o adam --embedding-fix-src');
  const [before, after] = [
    await tensorsOf(folder.at('start.npz')),
    await tensorsOf(folder.at('model.npz')),
  ];
  expect(after.get('encoder_Wemb')).toEqual(before.get('encoder_Wemb'));
  for (const name of ['decoder_Wemb', 'encoder_l1_self_Wq'])
    expect(after.get(name)).not.toEqual(before.get(name));
});

test('guided alignment hardly changes what fits', async () => {
  const words = async (flags) => {
    const { log } = await graphgroup(
      marianCase('ssru-aligned'),
      `train -c config.yml --mini-batch-fit -w 8 --after 1u ${flags}`,
    );
    return Number(/Typical MB size is (\S+)/.exec(log)[1].replace(',', ''));
  };
  const share = (await words('')) / (await words('--guided-alignment none'));
  expect(share).toBeGreaterThan(0.6);
  expect(share).toBeLessThanOrEqual(1);
});

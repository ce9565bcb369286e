import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { sum } from '#dist/common/numbers.js';
import { expectRefusal, graphgroup, start } from '../support/cli.js';
import { expectClose, expectSameLines, tensorsOf } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';

const MODEL = '-m start.npz -v vocab.yml vocab.yml';
const output = async (folder, command, options) =>
  linesOf((await graphgroup(folder, command, options)).stdout);
const fieldsOf = (lines) => lines.map((line) => line.split(' ||| '));
const numbersIn = (text) => text.match(/-?\d+\.?\d*(e-\d+)?(?![\d=])/g).map(Number);

describe('translate', () => {
  test('keeps the order and the results of the input, however it is batched', async () => {
    const folder = marianCase('postnorm-adam');
    const command = `translate ${MODEL} -i train.en -b 3`;
    await graphgroup(
      folder,
      `${command} --mini-batch-words 90 --maxi-batch 5 --cpu-threads 3 -o out.gz`,
    );
    const single = await output(folder, `${command} --mini-batch 1 --maxi-batch 1 --cpu-threads 1`);
    expect(single).toHaveLength(400);
    expect(linesOf(String(gunzipSync(readFileSync(folder.at('out.gz')))))).toEqual(single);
  });

  test('answers a pipe line by line', async () => {
    const folder = marianCase('postnorm-adam');
    const child = start(folder, `translate ${MODEL} -b 1`);
    const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
    const expected = linesOf(folder.read('greedy.expected'));
    for (const [i, line] of linesOf(folder.read('test.en')).slice(0, 3).entries()) {
      child.stdin.write(`${line}\n`);
      expect((await answers.next()).value).toBe(expected[i]);
    }
    child.stdin.end();
    expect(await once(child, 'close')).toEqual([0, null]);
  });

  test("an ensemble ranks by the weighted sum of its models' scores, less the word penalty", async () => {
    const folder = marianCase('postnorm-adam');
    const search = '-i test.en -b 3 --n-best --weights 0.25 1.5 --word-penalty -0.5 -n';
    await graphgroup(
      folder,
      `translate -m start.npz end.npz -v vocab.yml vocab.yml ${search} -o list`,
    );
    const rescored = await output(
      folder,
      'score -m end.npz -v vocab.yml vocab.yml -t test.en list --n-best',
    );
    expect(rescored).toHaveLength(36);
    for (const [, text, features, total] of fieldsOf(rescored)) {
      expect(features).toMatch(/^F0= \S+ F1= \S+ Score= \S+$/);
      const [first, second, again] = numbersIn(features);
      const length = text.split(' ').filter(Boolean).length + 1;
      expect(second).toBeCloseTo(again, 3);
      expect(Number(total)).toBeCloseTo((0.25 * first + 1.5 * second + 0.5 * length) / length, 3);
    }
  });

  test('alignments and word scores have an entry for each token', async () => {
    const folder = marianCase('ssru-aligned');
    const sources = linesOf(folder.read('test.en'));
    const run = async (flags) =>
      fieldsOf(await output(folder, `translate ${MODEL} -i test.en -b 1 ${flags}`));
    const [soft, hard, above] = [
      await run('--alignment soft --word-scores --n-best'),
      await run('--alignment'),
      await run('--alignment 0.3'),
    ];
    for (const [i, [, text, matrix, scores, feature]] of soft.entries()) {
      const rows = matrix.split(' ').map(numbersIn);
      expect(rows).toHaveLength(text.split(' ').length + 1);
      expect(rows[0]).toHaveLength(sources[i].split(' ').length + 1);
      expectClose(
        rows.map(sum),
        rows.map(() => 1),
        1e-5,
      );
      const links = (keep) =>
        rows
          .flatMap((row, t) => row.flatMap((p, s) => (keep(p, row) ? `${s}-${t}` : [])))
          .toSorted();
      expect(hard[i][1].split(' ').toSorted()).toEqual(links((p, row) => p === Math.max(...row)));
      expect(above[i][1].split(' ').toSorted()).toEqual(links((p) => p > 0.3));
      expect(numbersIn(scores)).toHaveLength(rows.length);
      expect(sum(numbersIn(scores))).toBeCloseTo(numbersIn(feature)[0], 3);
    }
  });

  test('an exact pre-norm search agrees with scoring, and is what our own models get', async () => {
    const folder = marianCase('prenorm-sgd');
    const vocabs = '-v vocab.en.yml vocab.de.yml';
    await graphgroup(folder, 'train -c config.yml --after 1u -l 0');
    const exact = await output(
      folder,
      `translate -m start.npz ${vocabs} -i test.en -b 2 --n-best --prenorm-search exact`,
    );
    await graphgroup(folder, `translate -m model.npz ${vocabs} -i test.en -b 2 --n-best -o list`);
    expect(linesOf(folder.read('list'))).toEqual(exact);
    for (const [, , features] of fieldsOf(
      await output(folder, `score ${vocabs} -t test.en list --n-best`),
    )) {
      expect(numbersIn(features)[0]).toBeCloseTo(numbersIn(features)[1], 3);
    }
  });

  test('pieces can go in and come out as they are', async () => {
    const folder = marianCase('sentencepiece');
    const command = 'translate -m start.npz -v vocab.spm vocab.spm -b 1';
    const pieces = await output(folder, `${command} -i test.en --no-spm-decode`);
    const joined = pieces.map((line) => line.replaceAll(' ', '').replaceAll('▁', ' ').trim());
    expect(joined).toEqual(linesOf(folder.read('greedy.expected')));
    const again = await output(folder, `${command} --no-spm-encode`, { input: pieces[0] });
    expect(again).toEqual(await output(folder, command, { input: joined[0] }));
  });

  test('a long line is cut when that is asked for', async () => {
    const folder = marianCase('postnorm-adam');
    const cut = await output(
      folder,
      `translate ${MODEL} --n-best --max-length 4 --max-length-crop`,
      { input: 'the old dog sees the man' },
    );
    expect(cut).toEqual(
      await output(folder, `translate ${MODEL} --n-best`, { input: 'the old dog' }),
    );
  });
});

test('score reads TSV from a pipe, and sums up or itemises', async () => {
  const folder = marianCase('postnorm-adam');
  const [sources, targets, scores] = ['test.en', 'test.de', 'score.expected'].map((name) =>
    linesOf(folder.read(name)),
  );
  const input = sources.map((source, i) => `${source}\t${targets[i]}\n`).join('');
  const run = (flags, ownProcess) =>
    output(folder, `score ${MODEL} --tsv ${flags}`, { input, ownProcess });
  const lengths = targets.map((line) => line.split(' ').length + 1);
  const cost = -sum(scores.map(Number));
  expectSameLines(await run('--summary', true), [(cost / 12).toFixed(4)]);
  expectSameLines(await run('--summary perplexity'), [Math.exp(cost / sum(lengths)).toFixed(4)]);
  for (const [i, [total, words]] of fieldsOf(await run('-n --word-scores')).entries()) {
    expect(Number(total)).toBeCloseTo(scores[i] / lengths[i], 4);
    expect(sum(numbersIn(words))).toBeCloseTo(Number(scores[i]), 3);
  }
});

describe('average', () => {
  test('gives the mean of each tensor, in a model that translates', async () => {
    const folder = marianCase('postnorm-adam');
    await graphgroup(folder, 'average -m start.npz half.npz end.npz -o mean.npz');
    const [mean, ...parts] = await Promise.all(
      ['mean', 'start', 'half', 'end'].map((name) => tensorsOf(folder.at(`${name}.npz`))),
    );
    for (const [name, { data }] of mean) {
      expectClose(
        data,
        data.map((_, i) => sum(parts.map((part) => part.get(name).data[i])) / 3),
        1e-6,
        name,
      );
    }
    expect(
      await output(folder, 'translate -m mean.npz -v vocab.yml vocab.yml -i test.en -b 1'),
    ).toHaveLength(12);
  });

  test('refuses models of different shapes', async () => {
    const other = marianCase('weighted-deep-ffn').at('end.npz');
    await expectRefusal(
      marianCase('postnorm-adam'),
      ['average', '-m', 'end.npz', other, '-o', 'mean.npz'],
      /is 32 x 48 in end.npz, but 32 x 24/,
    );
  });
});

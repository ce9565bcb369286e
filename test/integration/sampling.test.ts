import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { range, sum } from '#dist/common/numbers.js';
import { Translator } from '#dist/index.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase, textOf } from '../support/files.js';

const MODEL = '-m end.npz -v vocab.yml vocab.yml --cpu-threads 1';
const SOURCE = 'the driver sees the small king !';

async function translate(folder, flags, lines) {
  const { stdout, log } = await graphgroup(folder, `translate ${MODEL} ${flags}`, {
    input: textOf(lines),
  });
  expect(log).not.toMatch(/runs in JavaScript/);
  return { lines: linesOf(stdout), log };
}

async function load({ at }, options) {
  const translator = await Translator.load({
    models: [at('end.npz')],
    vocabs: [at('vocab.yml'), at('vocab.yml')],
    'cpu-threads': 1,
    'beam-size': 1,
    ...options,
  });
  onTestFinished(() => translator.close());
  return translator;
}

/** The log-probability of each target token, from the command that scores. */
async function wordScoresOf(folder, model, pairs) {
  const flags = `score -m ${model} -v vocab.yml vocab.yml --cpu-threads 1 --tsv --word-scores`;
  const { stdout } = await graphgroup(folder, flags, {
    input: textOf(pairs.map((pair) => pair.join('\t'))),
  });
  return linesOf(stdout).map((line) => line.split('WordScores= ')[1].split(' ').map(Number));
}

const near = (values) => values.map((value) => expect.closeTo(value, 3));

describe('output-sampling', () => {
  test('draws the first three words as often as the model expects them', async () => {
    const folder = marianCase('postnorm-adam');
    const draws = 3000;
    const short = '--max-length-factor 0.375 --allow-unk';
    const flags = `${short} -b 1 --output-sampling --seed 5`;
    const { lines } = await translate(folder, flags, Array(draws).fill(SOURCE));
    // Beam search names the likeliest ones without a look at the samples.
    const likely = (await translate(folder, `${short} -b 8 --n-best`, [SOURCE])).lines.map((line) =>
      line.split(' ||| '),
    );
    const shares = likely.map((fields) => Math.exp(Number(fields.at(-1))));
    const counts = likely.map(([, text]) => lines.filter((line) => line === text).length);
    expect(draws * sum(shares)).toBeGreaterThan(50);
    for (const [count, share] of [
      ...counts.map((each, i) => [each, shares[i]]),
      [sum(counts), sum(shares)],
    ])
      expect(Math.abs(count - draws * share)).toBeLessThan(
        4 * Math.sqrt(draws * share * (1 - share)),
      );
  });

  test('gives a line the same sample in any batch, on any threads, and through any calls', async () => {
    const folder = marianCase('postnorm-adam');
    const source = [...linesOf(folder.read('test.en')), '', ...Array(8).fill(SOURCE)];
    const flags = '-b 1 --output-sampling nucleus 0.95';
    const { lines, log } = await translate(folder, flags, source);
    const [, seed] = /Sampling by nucleus 0.95 at temperature 1, with --seed (\d+)/.exec(log);
    const alone = await translate(
      folder,
      `${flags} --seed ${seed} --mini-batch 1 --maxi-batch 2`,
      source,
    );
    expect(alone.lines).toEqual(lines);

    const translator = await load(folder, {
      'output-sampling': ['nucleus', 0.95],
      seed: Number(seed),
      'cpu-threads': 2,
    });
    const calls = [source.slice(0, 15), source.slice(15)].map((some) => translator.translate(some));
    expect((await Promise.all(calls)).flat()).toEqual(lines);
  });

  test('gives equal lines and other seeds other samples', async () => {
    const folder = marianCase('postnorm-adam');
    const run = async (seed) =>
      (
        await translate(
          folder,
          `-b 1 --output-sampling full 2 --seed ${seed}`,
          Array(10).fill(SOURCE),
        )
      ).lines;
    expect(new Set([...(await run(1)), ...(await run(2))]).size).toBe(20);
  });

  test('gives equal sentences of one line other samples', async () => {
    const folder = marianCase('sentencepiece');
    const [vocabulary] = parse(folder.read('config.yml')).vocabs;
    const translator = await load(folder, {
      vocabs: [folder.at(vocabulary), folder.at(vocabulary)],
      'output-sampling': ['full', 2],
      'split-sentences': true,
      seed: 1,
    });
    const [text] = await translator.translate([Array(4).fill('The dog sees the man.').join('\n')]);
    expect(new Set(text.split('\n')).size).toBe(4);
  });

  test('is greedy search if only the best word is kept', async () => {
    const folder = marianCase('postnorm-adam');
    const source = linesOf(folder.read('test.en'));
    const { lines } = await translate(folder, '-b 1 --output-sampling topk 1', source);
    expect(lines).toEqual((await translate(folder, '-b 1', source)).lines);
  });

  test("reports the models' own scores for an ensemble's n-best list, with alignments", async () => {
    const folder = marianCase('postnorm-adam');
    const translator = await load(folder, {
      models: [folder.at('end.npz'), folder.at('start.npz')],
      weights: [0.7, 0.3],
      'output-sampling': ['topk', 5],
      'beam-size': 3,
      seed: 2,
    });
    const [{ translations }] = await translator.translateDetailed([SOURCE], {
      'n-best': true,
      alignment: 'hard',
    });
    const pairs = translations.map(({ text }) => [SOURCE, text]);
    expect(new Set(pairs.map(String)).size).toBe(3);
    const first = await wordScoresOf(folder, 'end.npz', pairs);
    const second = await wordScoresOf(folder, 'start.npz', pairs);
    for (const [i, { wordScores, modelScores, alignment, tokens }] of translations.entries()) {
      expect(wordScores).toEqual(
        near(first[i].map((score, t) => 0.7 * score + 0.3 * second[i][t])),
      );
      expect(modelScores).toEqual(near([sum(first[i]), sum(second[i])]));
      expect(alignment).toHaveLength(tokens.length);
    }
  });

  test.each(['best', 'topk 0', 'topk 2.5', 'nucleus 1.5', 'full 0', 'full 1 1', 'constructor'])(
    'refuses %s',
    (value) =>
      expectRefusal(
        marianCase('postnorm-adam'),
        `translate ${MODEL} --output-sampling ${value}`,
        /"output-sampling" must be full \[T\]/,
      ),
  );
});

describe('force-decode', () => {
  test('begins with each prefix, scores it as the model does, and leaves a line with none alone', async () => {
    const folder = marianCase('postnorm-adam');
    const prefixes = ['heute grüßt', '', 'Hund Hund der'];
    folder.write('source', textOf(prefixes.map(() => SOURCE)));
    folder.write('prefixes', `\uFEFF${prefixes.join('\r\n')}`);
    const flags = '-b 3 --n-best --word-scores';
    const { lines } = await translate(folder, `${flags} --force-decode -i source prefixes`, []);
    const entries = lines.map((line) => line.split(' ||| '));
    expect(entries.map(([line]) => Number(line))).toEqual(range(9).map((i) => Math.floor(i / 3)));
    const scores = await wordScoresOf(
      folder,
      'end.npz',
      entries.map(([, text]) => [SOURCE, text]),
    );
    for (const [i, [line, text, wordScores]] of entries.entries()) {
      expect(text.slice(0, prefixes[line].length)).toBe(prefixes[line]);
      expect(wordScores.split(' ').slice(1).map(Number)).toEqual(near(scores[i]));
    }
    const free = await translate(folder, `${flags} -i source`, []);
    expect(lines.slice(3, 6)).toEqual(free.lines.slice(3, 6));
  });

  test('keeps a prefix that is too long, has unknown words, or has no source', async () => {
    const folder = marianCase('postnorm-adam');
    const long = Array(12).fill('Hund').join(' ');
    const input = [
      `dog\t${long}`,
      `${SOURCE}\tder $& Zebra`,
      '\tder Hund',
      '',
      `${SOURCE}\tder </s> Zebra`,
    ];
    const { lines } = await translate(folder, '-b 2 --force-decode', input);
    expect(lines).toEqual([
      long,
      expect.stringMatching(/^der \$& Zebra \S/),
      'der Hund',
      '',
      expect.stringMatching(/^der [^Z<]+$/),
    ]);
  });

  test('samples after the prefix in a Translator, where a tab sets the prefix off', async () => {
    const options = { 'force-decode': true, 'output-sampling': ['full'], seed: 1 };
    const translator = await load(marianCase('postnorm-adam'), options);
    const texts = await translator.translate(Array(10).fill(`${SOURCE}\tselten hört`));
    expect(texts).toEqual(Array(10).fill(expect.stringMatching(/^selten hört /)));
    expect(new Set(texts).size).toBeGreaterThan(3);
    expect(await translator.translate([SOURCE])).toHaveLength(1);
    await expect(translator.translate(['a\tb\tc'])).rejects.toThrow(
      /line 1: force-decode expects a source, a tab/,
    );
  });

  test('is refused with split-sentences', async () => {
    const folder = marianCase('sentencepiece');
    const { vocabs } = parse(folder.read('config.yml'));
    const flags = `translate -m end.npz -v ${vocabs.join(' ')} --cpu-threads 1 --force-decode --split-sentences`;
    await expectRefusal(folder, flags, /"force-decode" and "split-sentences" cannot be combined/);
  });

  test('needs a second input', () =>
    expectRefusal(
      marianCase('postnorm-adam'),
      `translate ${MODEL} --force-decode -i test.en`,
      /"input" needs 2 files/,
    ));
});

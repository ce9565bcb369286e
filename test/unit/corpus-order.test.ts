// The order of an epoch, and going on from a position in it.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { range } from '#dist/common/numbers.js';
import { TextBatch } from '#dist/data/batch.js';
import { permutation } from '#dist/data/permutation.js';
import { examplesOf, ON_DISK, openCorpus, sortedLines } from '../support/corpora.js';
import { scratch } from '../support/files.js';

const MAX_LENGTH = 8;
const RUNS = { seed: 1, numRuns: 40 };

/** The words of each side. The first pair is always kept. */
const lengths = fc
  .array(fc.tuple(fc.nat(9), fc.nat(9)), { maxLength: 120, size: 'max' })
  .map((pairs) => [[1, 1], ...pairs]);
const sizes = fc.record({
  'mini-batch': fc.integer({ min: 1, max: 9 }),
  'mini-batch-words': fc.constantFrom(0, 12),
  'maxi-batch': fc.integer({ min: 1, max: 6 }),
  'maxi-batch-sort': fc.constantFrom('none', 'src', 'trg'),
  shuffle: fc.constantFrom('data', 'data', 'batches', 'none'),
  'max-length': fc.constant(MAX_LENGTH),
});
const place = fc.constantFrom({}, ON_DISK);
const alphas = fc.constantFrom([], [0.5, 0.5]);

function folderOf(pairs) {
  const text = (side) => pairs.map((pair) => `${'a '.repeat(pair[side])}\n`).join('');
  return scratch({ source: text(0), target: text(1) });
}

const steadyPairs = (count) => range(count).map((i) => [1 + (i % 7), 1 + (i % 5)]);

describe('the permutation', () => {
  test('gives each place once', () => {
    const property = fc.property(fc.nat(2000), fc.nat(), (count, key) => {
      const places = range(count).map(permutation(count, key));
      expect(places.toSorted((a, b) => a - b)).toEqual(range(count));
    });
    fc.assert(property, RUNS);
  });

  test('spreads each tenth of a corpus evenly over the tenths of an epoch', () => {
    const placeOf = permutation(100_000, 7);
    const cells = Array(100).fill(0);
    for (const i of range(100_000))
      cells[Math.floor(i / 1e4) * 10 + Math.floor(placeOf(i) / 1e4)]++;
    // Chi-squared with 81 degrees of freedom passes 126 once in a thousand times.
    expect(cells.reduce((total, n) => total + (n - 1000) ** 2 / 1000, 0)).toBeLessThan(126);
  });
});

describe('an epoch', () => {
  test('is the same from files as from memory', async () => {
    const property = fc.asyncProperty(
      lengths,
      sizes,
      alphas,
      fc.nat(),
      async (pairs, size, alpha, seed) => {
        const [folder, options] = [folderOf(pairs), { ...size, 'sentencepiece-alphas': alpha }];
        const held = await (await openCorpus(folder, options)).epoch({ seed });
        const read = await (await openCorpus(folder, options, ON_DISK)).epoch({ seed });
        expect(examplesOf(read)).toEqual(examplesOf(held));
        expect(read.map((batch) => batch.position())).toEqual(
          held.map((batch) => batch.position()),
        );
      },
    );
    await fc.assert(property, RUNS);
  });

  test('is the same through many buckets and pages, with a pair longer than a page', async () => {
    const pairs = range(4000).map((i) => [i === 77 ? 50_000 : 1 + (i % 190), 1 + (i % 5)]);
    const [folder, options] = [folderOf(pairs), { 'max-length-crop': true, 'maxi-batch': 5 }];
    const held = await (await openCorpus(folder, options)).epoch();
    const { epoch } = await openCorpus(folder, options, ON_DISK);
    const text = (batches) => JSON.stringify(examplesOf(batches));
    expect(text(await epoch())).toBe(text(held));
    expect(text(await epoch({ position: held[17].position() }))).toBe(text(held.slice(18)));
  });
});

describe('from a position', () => {
  test('the same options give the batches of the undisturbed epoch', async () => {
    const property = fc.asyncProperty(
      lengths,
      sizes,
      alphas,
      place,
      fc.nat(),
      async (pairs, size, alpha, opening, stop) => {
        const [folder, options] = [folderOf(pairs), { ...size, 'sentencepiece-alphas': alpha }];
        const whole = await (await openCorpus(folder, options, opening)).epoch();
        const done = 1 + (stop % whole.length);
        const position = whole[done - 1].position();
        expect(parse(`position: ${position}`)).toEqual({ position });
        const { epoch } = await openCorpus(folder, options, { ...opening, position });
        expect(examplesOf(await epoch({ position, skip: 5 }))).toEqual(
          examplesOf(whole.slice(done)),
        );
      },
    );
    await fc.assert(property, RUNS);
  });

  test('each pair comes once, however often the options change', async () => {
    const legs = fc.array(fc.tuple(sizes, place, fc.nat(12)), { minLength: 2, maxLength: 4 });
    const property = fc.asyncProperty(lengths, legs, async (pairs, runs) => {
      const folder = folderOf(pairs);
      const trained = [];
      for (const [i, [options, opening, updates]] of runs.entries()) {
        const position = trained.at(-1)?.position();
        const { epoch } = await openCorpus(folder, options, { ...opening, position });
        trained.push(
          ...(await epoch({ position })).slice(0, i + 1 < runs.length ? updates : undefined),
        );
      }
      const kept = range(pairs.length).filter((i) =>
        pairs[i].every((n) => n > 0 && n < MAX_LENGTH),
      );
      expect(sortedLines(trained)).toEqual(kept);
    });
    await fc.assert(property, RUNS);
  });

  test('sentences that were skipped count as trained', async () => {
    const { epoch } = await openCorpus(folderOf(steadyPairs(50)), { 'mini-batch': 4 });
    const [first, ...rest] = await epoch({ skip: 13 });
    expect(examplesOf(await epoch({ position: first.position() }))).toEqual(examplesOf(rest));
  });

  test('that is the start, a large corpus is not checked again, and nothing is left out', async () => {
    const folder = folderOf(steadyPairs(50));
    const first = await openCorpus(folder, {}, ON_DISK);
    const position = first.corpus.startPosition();
    const second = await openCorpus(folder, {}, { ...ON_DISK, position });
    expect([first.log, second.log]).toEqual([[expect.stringMatching(/Checked 50 lines/)], []]);
    expect(examplesOf(await second.epoch({ epoch: 2, position }))).toEqual(
      examplesOf(await first.epoch({ epoch: 2 })),
    );
  });

  test.for(
    ['data', 'none'].flatMap((shuffle) =>
      [{}, ON_DISK].flatMap((opening) => [40, 50, 60].map((count) => [shuffle, opening, count])),
    ),
  )(
    'a changed corpus starts afresh: shuffle %s, %j, 50 lines to %i',
    async ([shuffle, opening, count]) => {
      const options = { shuffle, 'mini-batch': 4, 'maxi-batch': 2 };
      const before = await (await openCorpus(folderOf(steadyPairs(50)), options)).epoch();
      const position = before[5].position();
      const changed = folderOf(steadyPairs(count).toReversed());
      const { epoch, log } = await openCorpus(changed, options, { ...opening, position });
      expect(sortedLines(await epoch({ position, skip: 24 }))).toEqual(range(count));
      expect(log).toContain('[data] The corpus has changed, so epoch 1 starts afresh');
    },
  );

  test.for(['nonsense', 'p1.9.9.9.9..0.9.AAAA'])('such as %s is refused', async (position) => {
    await expect(openCorpus(folderOf([[1, 1]]), {}, { position })).rejects.toThrow(
      /position in the corpus is damaged.*no-restore-corpus/,
    );
  });
});

test('a batch knows the corpus lines of each of its slices', () => {
  const batch = TextBatch.of(range(7).map((line) => ({ line, sides: [[...range(line), 0]] })));
  for (const parts of [1, 3]) {
    // Line n has n tokens.
    for (const slice of batch.split(parts))
      expect(batch.linesOf(slice)).toEqual([...slice.target.lengths].toSorted((a, b) => a - b));
  }
});

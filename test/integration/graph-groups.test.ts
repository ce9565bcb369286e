// The graph groups on real threads, with a model that records in its weights what each push did.
import { writeFileSync } from 'node:fs';
import { threadId } from 'node:worker_threads';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { read } from '#dist/threadpool/counter.js';
import { lock, sharedMutex, unlock } from '#dist/threadpool/mutex.js';
import { cutIntoJobs } from '#dist/training/graph-group/jobs.js';
import { splitIntoShards } from '#dist/training/shards/partition.js';
import { scratch } from '../support/files.js';
import { stateOf } from '../support/groups.js';
import { batchOf, startLedger, trainLedger as train } from '../support/ledger.js';
import { ROWS } from '../fixtures/ledger-model.js';

describe.for([
  ['asynchronous', {}],
  ['synchronous', { 'sync-sgd': true }],
])('%s', ([, mode]) => {
  test.for([
    ['', {}],
    [', though workers stall in the middle of one', { stallEvery: 23 }],
  ])('no push is lost or counted twice%s', async ([, faults]) => {
    const options = { ...mode, 'optimizer-delay': 2 };
    const { trained, level } = await train({ devices: 4, batches: 80, size: 12, options, faults });
    expect(trained).toEqual(Array(ROWS * 960).fill(-1));
    expect(new Set(level)).toEqual(new Set([-960]));
  });

  test.for([
    [3, 8],
    [6, 2],
    [4, 1],
  ])(
    '%i workers run exactly the updates asked for, with batches of %i',
    async ([devices, size]) => {
      const options = { ...mode, after: '20u', 'disp-freq': '1u' };
      const { shared, level, lines } = await train({ devices, batches: 50, size, options });
      expect(new Set(shared.shards.map(({ version }) => read(version)))).toEqual(new Set([20]));
      expect(level[0]).toBe(-20 * size);
      expect(lines.join().match(/Up\. \d+/g)).toEqual(range(20).map((u) => `Up. ${u + 1}`));
    },
  );

  test('evaluation sees the smoothed weights of all updates, not a snapshot', async () => {
    const options = { ...mode, 'async-lookahead': 0.9, 'exponential-smoothing': 0.5 };
    const { group, state } = await train({ devices: 2, batches: 12, size: 4, options });
    const expected = range(12).reduce(
      (mean, u) => mean + Math.max(0.5, 9 / (u + 10)) * (-4 * (u + 1) - mean),
      0,
    );
    expect(state.weights[0]).toBe(-48);
    expect(state.smoothed[0]).toBeCloseTo(expected, 4);
    expect(await group.evaluate([0, 1, 2])).toEqual(Array(3).fill(state.smoothed[0]));
  });

  test('an update that is not finite is skipped, and leaves nothing behind', async () => {
    const faults = { nanAt: [21] };
    const { level, lines } = await train({
      devices: 2,
      batches: 10,
      size: 4,
      options: mode,
      faults,
    });
    expect(level[0]).toBe(-36);
    expect(lines).toEqual([expect.stringMatching(/^Skipped update \d+/)]);
  });

  test('a run of them ends training', async () => {
    const run = train({
      devices: 3,
      batches: 100,
      size: 6,
      options: mode,
      faults: { nanAt: range(600) },
    });
    await expect(run).rejects.toThrow(/^Training diverged/);
  });
});

describe('asynchronous', () => {
  test('no shard is fetched half-written', async () => {
    // Shards so large that writing one takes milliseconds. The model throws if it sees an uneven one.
    const [options, faults] = [{ shards: 2, 'async-accumulate': 1 }, { levels: 2_000_000 }];
    const { level } = await train({ devices: 4, batches: 150, size: 1, options, faults });
    expect(level.every((value) => value === -150)).toBe(true);
  });

  test.for([0, 1, 3])(
    'staleness stays within a bound of %i, and no data is lost',
    async (bound) => {
      // Update u has the rate u + 1, so an example's weight tells which update it went into.
      const rates = { 'lr-warmup-start-rate': 1, 'learn-rate': 1025, 'lr-warmup': '1024u' };
      const options = {
        ...rates,
        'max-staleness': bound,
        'async-accumulate': 2,
        'disp-freq': '60u',
      };
      // `level` reaches into every shard, so that the model sees the oldest of them.
      const faults = { slowEvery: 17, levels: 50_000 };
      const { trained, seen, lines } = await train({
        devices: 4,
        batches: 60,
        size: 2,
        options,
        faults,
      });

      const updates = trained.slice(0, 120).map((weight) => -weight - 1);
      expect(updates.toSorted((a, b) => a - b)).toEqual(range(120).map((i) => i >> 1));
      // After v updates the level is -v(v + 1).
      const versions = seen.map((weight, i) => Math.floor(Math.sqrt(-weight / (updates[i] + 1))));
      const staleness = updates.map((update, i) => update - versions[i]);
      expect(Math.min(...staleness)).toBe(0);
      expect(Math.max(...staleness)).toBeLessThanOrEqual(bound);
      const mean = staleness.reduce((a, b) => a + b) / 120;
      expect(lines[0]).toContain(`Stale ${mean.toFixed(2)} (max ${Math.max(...staleness)})`);
    },
  );

  test('a paused worker holds up no update, and its gradient is too late to be used', async () => {
    const resumeFile = scratch().at('resume');
    const faults = { pauseAt: 5, resumeFile };
    const { group, layout, lines } = await startLedger({
      devices: 2,
      batches: 40,
      size: 2,
      faults,
      options: { 'disp-freq': '1u' },
    });
    for (const b of range(40)) await group.update(batchOf([2 * b, 2 * b + 1]));
    // All but the last, which lacks one job.
    await expect.poll(() => lines.length, { timeout: 60_000 }).toBe(39);
    writeFileSync(resumeFile, '');
    const arrays = layout.toArrays((await stateOf(group)).weights);
    expect([...arrays.get('trained').data]).toEqual(Array(ROWS * 80).fill(-1));
    // It was computed again, on the weights of 39 updates.
    expect(arrays.get('seen').data[5]).toBe(-78);
  });

  test.for([
    [2, 0.5],
    [1, 0],
  ])('%i devices fetch the weights moved on by %d of the last step', async ([devices, share]) => {
    const options = { 'async-lookahead': 0.5 };
    const { shared } = await train({ devices, batches: 3, size: 4, options });
    expect(shared.snapshot[0]).toBe(-12 - share * 4);
  });
});

test('shards cover the weights once, and meet on cache lines', () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 3000 }),
    fc.integer({ min: 1, max: 300 }),
    (blocks, count) => {
      const shards = splitIntoShards(blocks * 64, count);
      expect(shards).toHaveLength(Math.min(count, blocks * 4));
      expect([0, ...shards.map(({ end }) => end)]).toEqual([
        ...shards.map(({ begin }) => begin),
        blocks * 64,
      ]);
      expect(shards.every(({ begin, end }) => begin % 16 === 0 && end > begin)).toBe(true);
    },
  );
  fc.assert(property, { seed: 1 });
});

test('jobs hold every example once, and none is empty', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1, maxLength: 4 });
  const property = fc.property(sizes, fc.integer({ min: 1, max: 30 }), (batchSizes, count) => {
    const ids = batchSizes.map((size, b) => range(size).map((i) => 100 * b + i));
    const jobs = cutIntoJobs(ids.map(batchOf), count, 1);
    expect(jobs).toHaveLength(Math.min(count, ids.flat().length));
    expect(jobs.every((job) => job.length > 0 && job.every(({ slice }) => slice.length > 0))).toBe(
      true,
    );
    expect(
      jobs
        .flat()
        .flatMap(({ slice }) => slice)
        .toSorted((a, b) => a - b),
    ).toEqual(ids.flat());
    expect(new Set(jobs.flat().map(({ seed }) => seed)).size).toBe(jobs.flat().length);
  });
  fc.assert(property, { seed: 1 });
});

test('a mutex records its owner, and only that can unlock it', () => {
  const mutex = sharedMutex();
  expect(() => unlock(mutex)).toThrow(/does not hold/);
  lock(mutex);
  expect(read(mutex)).toBe(threadId + 1);
  unlock(mutex);
  expect(read(mutex)).toBe(0);
});

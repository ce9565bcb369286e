import { describe, expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { scratch } from '../support/files.js';
import { batchOf, startLedger, trainLedger } from '../support/ledger.js';
import { ROWS } from '../support/ledger-model.js';

/** Makes a fault happen only the first time, in any thread. */
const once = (faults) => ({ ...faults, marker: scratch().at('happened') });

function expectEachTrainedOnce({ trained, level }) {
  expect(trained).toEqual(Array(ROWS * 180).fill(-1));
  expect(new Set(level)).toEqual(new Set([-180]));
}

describe.for([
  ['asynchronous', {}],
  ['synchronous', { 'sync-sgd': true }],
])('%s', ([, mode]) => {
  const run = { devices: 3, batches: 30, size: 6, options: { ...mode, 'worker-timeout': 2 } };

  test.for([
    ['throws', { throwAt: 50 }, /failed: out of cheese/],
    ['exits halfway through a push, with a lock', { exitInPush: 42 }, /failed: .*code: 4/],
    ['is stuck', { stuckAt: 50 }, /is stuck: it has passed worker-timeout, 2 s/],
  ])(
    'a worker that %s is replaced, and nothing is lost or counted twice',
    async ([, faults, cause]) => {
      const result = await trainLedger({ ...run, faults: once(faults) });
      expectEachTrainedOnce(result);
      expect(result.lines).toEqual([
        expect.stringMatching(/^Device worker \d .*\. A new worker takes over$/),
      ]);
      expect(result.lines[0]).toMatch(cause);
    },
  );

  test('at the third failure it stops, and what reached the weights can be saved', async () => {
    // Slices of one size, so that every update has six examples, whichever jobs it took.
    const options = { ...run.options, 'async-accumulate': 3 };
    const { group, scheduler } = await startLedger({ ...run, options, faults: { exitAt: 100 } });
    async function train() {
      for (const b of range(30)) await group.update(batchOf(range(6).map((i) => 6 * b + i)));
      await group.drain();
    }
    await expect(train()).rejects.toThrow(
      /^Workers have failed 3 times within 100 updates: .*code: 3$/,
    );
    let weights;
    await group.salvage(async (state) => (weights = group.layout.toArrays(state.weights.slice())));
    const { batches, samples, position } = scheduler.progressToSave();
    expect(batches).toBeGreaterThanOrEqual(12);
    expect([weights.get('level').data[0], position]).toEqual([
      -6 * batches,
      `after ${samples - 1}`,
    ]);
    const ahead = scheduler.coverage.savedIn(1)?.data.filter((_, i) => i % 2 === 1) ?? [];
    expect([...weights.get('trained').data.subarray(0, 180)]).toEqual(
      range(180).map((id) => (id < samples || ahead.includes(id) ? -1 : 0)),
    );
  });
});

test('a worker that fails in a validation is replaced, and every query is answered', async () => {
  const { group, lines } = await trainLedger({
    devices: 2,
    batches: 3,
    size: 2,
    faults: once({ exitAt: 'q' }),
  });
  expect(await group.evaluate(['p', 'q', 'r'])).toEqual([-6, -6, -6]);
  expect(lines).toEqual([expect.stringMatching(/code: 3. A new worker/)]);
});

test('a failure before any job has worked is not tried again', () =>
  expect(trainLedger({ devices: 1, batches: 1, size: 2, faults: { throwAt: 0 } })).rejects.toThrow(
    /^Device worker 0 failed: out of cheese$/,
  ));

test('a worker that cannot start ends the run at once', () =>
  expect(
    trainLedger({ devices: 2, batches: 1, size: 2, faults: { failToStart: true } }),
  ).rejects.toThrow(/^Device worker \d failed: no such model$/));

import { setTimeout } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { AnsweringPool } from '#dist/replicas/answering-pool.js';
import { WorkerLost } from '#dist/replicas/recovery.js';
import { scratch } from '../support/files.js';
import { recordingLogger } from '../support/groups.js';
import { batchOf, startLedger, ledgerModel, trainLedger } from '../support/ledger.js';
import { ROWS } from '../fixtures/ledger-model.js';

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
    const { group, scheduler, layout } = await startLedger({
      ...run,
      options,
      faults: { exitAt: 100 },
    });
    async function train() {
      for (const b of range(30)) await group.update(batchOf(range(6).map((i) => 6 * b + i)));
      await group.drain();
    }
    await expect(train()).rejects.toThrow(
      /^Workers have failed 3 times within 100 updates: .*code: 3$/,
    );
    const weights = layout.toArrays((await group.salvage()).weights);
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

describe('devices that only answer, as in translation', () => {
  async function startPool(faults) {
    const { lines, logger } = recordingLogger();
    const pool = new AnsweringPool(1, 0, logger);
    onTestFinished(() => pool.close());
    const model = ledgerModel({ examples: 2, shards: 1, ...faults });
    const setup = { backend: 'native', model, cores: [] };
    await pool.load((worker) => worker.load(setup, new Float32Array(64).fill(7)));
    return { pool, lines };
  }

  test('replace a worker that dies, with the same weights', async () => {
    const { pool, lines } = await startPool(once({ exitAt: 'q' }));
    expect(await pool.ask(['p', 'q', 'r'])).toEqual([7, 7, 7]);
    expect(lines).toEqual([expect.stringMatching(/code: 3. A new worker/)]);
  });

  test('give up on a query that kills every worker', async () => {
    const { pool } = await startPool({ exitAt: 'q' });
    await expect(pool.ask(['p', 'q'])).rejects.toThrow(/^Workers have failed 3 times/);
  });

  test.for([
    ['the first query of all', ['q'], /^Device worker 0 failed: out of cheese$/],
    ['a query, again and again', ['p', 'q'], /^Workers have failed 3 times/],
  ])('answer the next call after one that failed at %s', async ([, queries, cause]) => {
    const { pool } = await startPool({ throwAt: 'q' });
    await expect(pool.ask(queries)).rejects.toThrow(cause);
    expect(await pool.ask(['p', 'r'])).toEqual([7, 7]);
  });

  test('start no worker once they are closed', async () => {
    const { pool, lines } = await startPool({ throwAt: 'q' });
    await expect(pool.ask(['q'])).rejects.toThrow(/out of cheese/);
    await pool.close();
    await expect(pool.ask(['p'])).rejects.toThrow(/out of cheese/);
    expect(lines).toEqual([]);
  });

  test('leave no thread behind when they are closed in the middle of a query', async () => {
    const { pool } = await startPool({ stuckAt: 'q' });
    await pool.ask(['p']);
    const started = vi.fn();
    process.on('worker', started);
    onTestFinished(() => process.off('worker', started));
    const asked = expect(pool.ask(['q'])).rejects.toThrow('The workers have been stopped');
    await setTimeout(100);
    await Promise.all([pool.close(), asked]);
    expect(started).not.toHaveBeenCalled();
  });

  test("count other ranks' failures with their own", async () => {
    const { pool } = await startPool({ throwAt: 'q' });
    pool.requireReplaceable(1);
    pool.requireReplaceable(2);
    await pool.devices[0].answer('p');
    await expect(pool.devices[0].answer('q')).rejects.toThrow(WorkerLost);
    expect(() => pool.requireReplaceable(3)).toThrow(
      /failed 3 times within 100 updates: .*out of cheese/,
    );
  });
});

test('a failure before any job has worked is not tried again', () =>
  expect(trainLedger({ devices: 1, batches: 1, size: 2, faults: { throwAt: 0 } })).rejects.toThrow(
    /^Device worker 0 failed: out of cheese$/,
  ));

test('a worker that cannot start ends the run at once', () =>
  expect(
    trainLedger({ devices: 2, batches: 1, size: 2, faults: { failToStart: true } }),
  ).rejects.toThrow(/^Device worker \d failed: no such model$/));

// The queue, on workers that copy their input and answer when the test lets them.
import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { WorkerLost, withRecovery } from '#dist/replicas/recovery.js';
import { translationOptions } from '#dist/translation/options.js';
import { TranslationQueue } from '#dist/translation/translation-queue.js';

const POISON = 666;
const target = { end: 0, unknown: 1, special: [], decode: (ids) => String(ids[0]) };

/** A line is known by its first id, which is also its translation. */
const line = (id, length = 2) => ({ line: 0, location: '', sides: [Array(length).fill(id)] });
const lines = (first, count) => range(count).map((i) => line(first + i));
const idsOf = (results) => results.map(([{ text }]) => Number(text));

async function someTurns() {
  for (let i = 0; i < 3; i++) await setImmediate();
}

function setUp(count, options = {}) {
  const batches = [];
  const held = [];
  const answer = async ({ source, settings }) => {
    let start = 0;
    const ids = Array.from(source.lengths, (length) => source.ids[(start += length) - 1]);
    batches.push(ids);
    await new Promise((resolve, reject) => held.push({ resolve, reject }));
    if (ids.includes(POISON)) throw new Error('out of cheese');
    const beamOf = (id) => range(settings.bestOnly ? 1 : 2).map(() => ({ words: [id], score: 0 }));
    return ids.map(beamOf);
  };
  const ask = async (queries) => {
    const answers = [];
    for (const query of queries) answers.push(await answer(query));
    return answers;
  };
  const model = {
    vocabularies: [target, target],
    options: { ...defaultsOf(translationOptions), 'mini-batch': 4, ...options },
    withWorkers: (work) =>
      withRecovery(
        () => work(Array(count).fill(ask)),
        async () => {},
      ),
  };
  const queue = new TranslationQueue(model, [1]);
  /** Answers every batch until the queue is idle. */
  async function finish() {
    let isIdle = false;
    void queue.settled().then(() => (isIdle = true));
    for (;;) {
      await setImmediate();
      if (isIdle) return;
      held.shift()?.resolve();
    }
  }
  return { queue, batches, held, finish };
}

test('calls of one line share batches, which are spread over all workers', async () => {
  const { queue, batches, finish } = setUp(2, { 'mini-batch': 64 });
  const calls = range(32).map((id) => queue.translate([line(id)]));
  await someTurns();
  expect(batches.map(({ length }) => length)).toEqual([16, 16]);
  await finish();
  expect(idsOf((await Promise.all(calls)).flat())).toEqual(range(32));
});

test('an idle worker takes a call that comes while another is busy', async () => {
  const { queue, batches, finish } = setUp(2);
  for (const id of [7, 8]) {
    void queue.translate([line(id)]);
    await someTurns();
  }
  expect(batches).toEqual([[7], [8]]);
  await finish();
});

test('a batch holds lines of like length, and ends at mini-batch-words', async () => {
  const { queue, batches, finish } = setUp(1, { 'mini-batch-words': 10 });
  void queue.translate([2, 9, 3, 8, 4].map((length) => line(length, length)));
  await finish();
  expect(batches).toEqual([
    [9, 8],
    [4, 3, 2],
  ]);
});

test.for([{}, { nBest: true }])('a small call %j overtakes a huge one', async (wanted) => {
  const { queue, batches, finish } = setUp(1);
  void queue.translate(lines(100, 100));
  await someTurns();
  const small = queue.translate([line(7)], wanted).then(() => batches.length);
  await finish();
  expect(await small).toBeLessThanOrEqual(3);
});

test('an abort rejects at once, drops the waiting lines, and spares a call in the same batch', async () => {
  const { queue, batches, finish } = setUp(1);
  const controller = new AbortController();
  const aborted = queue.translate(lines(100, 100), {}, controller.signal);
  const other = queue.translate(lines(7, 3));
  await someTurns();
  controller.abort('gone');
  await expect(aborted).rejects.toBe('gone');
  await expect(queue.translate(lines(200, 1), {}, controller.signal)).rejects.toBe('gone');
  await finish();
  expect(idsOf(await other)).toEqual([7, 8, 9]);
  expect(batches.flat().filter((id) => id >= 100)).toHaveLength(2);
});

test('calls that share a signal give it one listener, and leave none', async () => {
  const { queue, finish } = setUp(1);
  const { signal } = new AbortController();
  for (const id of range(20)) void queue.translate([line(id)], {}, signal);
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);
  await finish();
  expect(getEventListeners(signal, 'abort')).toHaveLength(0);
});

test("only a lost worker's batch is done again", async () => {
  const { queue, batches, held, finish } = setUp(2);
  const call = queue.translate(lines(10, 12));
  await someTurns();
  held.shift().reject(new WorkerLost());
  await finish();
  expect(idsOf(await call)).toEqual(range(12).map((i) => 10 + i));
  expect(batches.flat()).toHaveLength(16);
});

test('whatever the others ask for, abort or break, each call gets its own result', () => {
  const calls = fc.record({
    lengths: fc.array(fc.integer({ min: 1, max: 5 }), { maxLength: 9 }),
    nBest: fc.boolean(),
    fate: fc.constantFrom('none', 'none', 'abort', 'poison'),
    before: fc.constantFrom('nothing', 'wait', 'answer', 'lose'),
  });
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 3 }),
    fc.array(calls, { maxLength: 8 }),
    async (workers, plans) => {
      const { queue, held, finish } = setUp(workers);
      const outcomes = [];
      const expected = [];
      for (const [i, { lengths, nBest, fate, before }] of plans.entries()) {
        if (before === 'answer') held.pop()?.resolve();
        if (before === 'lose') held.pop()?.reject(new WorkerLost());
        if (before !== 'nothing') await someTurns();
        const ids = lengths.map((_, at) => 10 * i + at);
        const given = ids.map((id, at) => line(id, lengths[at]));
        if (fate !== 'none') given.push(line(fate === 'poison' ? POISON : 99));
        const controller = new AbortController();
        const call = queue.translate(given, { nBest }, controller.signal);
        outcomes.push(call.then((results) => idsOf(results.flat().map((one) => [one])), String));
        if (fate === 'abort') await someTurns().then(() => controller.abort('gone'));
        const copies = ids.flatMap((id) => (nBest ? [id, id] : [id]));
        expected.push({ none: copies, abort: 'gone', poison: 'Error: out of cheese' }[fate]);
      }
      await finish();
      expect(await Promise.all(outcomes)).toEqual(expected);
    },
  );
  return fc.assert(property, { seed: 1, numRuns: 300 });
});

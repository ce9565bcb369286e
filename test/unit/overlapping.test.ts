// What lets translate read, search and write at once.
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mapAhead } from '#dist/common/map-ahead.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { withRecovery, WorkerLost } from '#dist/replicas/recovery.js';
import { fullGroups } from '#dist/translation/input-groups.js';
import { translationOptions } from '#dist/translation/options.js';
import { OrderedQueue } from '#dist/translation/ordered-queue.js';

async function* from(items, failure) {
  yield* items;
  if (failure) throw failure;
}

test('work runs only so far ahead of its reader, and a failure comes after the results', async () => {
  const begun = [];
  const results = mapAhead(
    from([1, 2, 3, 4], new Error('damaged')),
    async (n) => (begun.push(n), -n),
    2,
  );
  expect((await results.next()).value).toBe(-1);
  await setImmediate();
  expect(begun).toEqual([1, 2, 3]);
  for (const expected of [-2, -3, -4]) expect((await results.next()).value).toBe(expected);
  await expect(results.next()).rejects.toThrow('damaged');
});

test("a file's groups do not depend on its chunks, and long lines make smaller ones", async () => {
  const lines = [1, 1, 1, 1, 3e6, 3e6, 1, 1].map((length, line) => ({
    line,
    texts: ['a'.repeat(length)],
  }));
  async function groupsOf(chunks, start) {
    const groups = [];
    for await (const group of fullGroups(from(chunks), { size: 4, from: start }))
      groups.push(group.map(({ line }) => line).join(''));
    return groups;
  }
  expect(await groupsOf([lines])).toEqual(['0123', '45', '67']);
  expect(
    await groupsOf(
      lines.map((line) => [line]),
      4,
    ),
  ).toEqual(['45', '67']);
});

test('calls share no batch, a worker has its next batch at hand, and a lost batch stays whole', async () => {
  const batches = [];
  let running = 0;
  let mostRunning = 0;
  async function ask([{ source }]) {
    const lengths = [...source.lengths];
    const number = batches.push(lengths.toSorted().join(''));
    mostRunning = Math.max(mostRunning, ++running);
    await setImmediate();
    running--;
    if (number === 2) throw new WorkerLost();
    return [lengths.map((length) => [{ words: [length], score: 0 }])];
  }
  const model = {
    options: { ...defaultsOf(translationOptions), 'mini-batch': 2 },
    vocabularies: [{}, { special: [], decode: String }],
    withWorkers: (work) =>
      withRecovery(
        () => work([ask]),
        async () => {},
      ),
  };
  const queue = new OrderedQueue(model, [1], 1);
  const calls = [
    [1, 5, 3],
    [2, 6, 4, 7],
  ];
  const results = await Promise.all(
    calls.map((lengths) => queue.translate(lengths.map((n) => ({ sides: [Array(n).fill(1)] })))),
  );
  expect(results.map((call) => call.map(([{ text }]) => Number(text)))).toEqual(calls);
  expect(new Set(batches)).toEqual(new Set(['35', '1', '67', '24']));
  expect(batches).toHaveLength(5);
  expect(mostRunning).toBe(2);
});

import { expect, onTestFinished, test, vi } from 'vitest';
import { ExpectedCalls } from '#dist/translation/expected-calls.js';

/** Two callers have been answered by a batch of 40 ms, and one has come back. */
function setUp(isEnough = () => false) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const expected = new ExpectedCalls();
  expected.add(40);
  expected.add(40);
  expected.arrive();
  const worker = vi.fn();
  void expected.until(isEnough).then(worker);
  const hasLeftAfter = async (milliseconds) => {
    await vi.advanceTimersByTimeAsync(milliseconds);
    return worker.mock.calls.length > 0;
  };
  return { expected, hasLeftAfter };
}

test('a worker waits until the last answered caller is back', async () => {
  const { expected, hasLeftAfter } = setUp();
  expect(await hasLeftAfter(1)).toBe(false);
  expected.arrive();
  expect(await hasLeftAfter(0)).toBe(true);
});

test("it gives up after a quarter of the batch's time", async () => {
  const { hasLeftAfter } = setUp();
  expect(await hasLeftAfter(9)).toBe(false);
  expect(await hasLeftAfter(1)).toBe(true);
});

test('it does not wait with a full batch', async () => {
  expect(await setUp(() => true).hasLeftAfter(0)).toBe(true);
});

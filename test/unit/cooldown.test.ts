import { expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { freshProgress } from '#dist/training/schedule/progress.js';
import { Scheduler } from '#dist/training/schedule/scheduler.js';
import { recordingLogger } from '../support/groups.js';

/** Epochs of four updates, each of 2 sentences and 10 words. Returns the rate of each update. */
function ratesOf(
  given,
  { progress = freshProgress(), dataSize, isStream, most = Infinity, logger } = {},
) {
  const options = { ...defaultsOf(trainingOptions), 'learn-rate': 1, 'lr-cooldown': 0.5, ...given };
  logger ??= recordingLogger().logger;
  const scheduler = new Scheduler(options, progress, logger, undefined, undefined, {
    size: dataSize,
    isStream,
  });
  const rates = [];
  while (scheduler.keepGoing() && rates.length < most) {
    scheduler.countBatch({ size: 2 });
    rates.push(scheduler.planUpdate(10).rate);
    scheduler.report({ cost: { sum: 1, count: 1, labels: 1 }, gradientNorm: 1, staleness: [0] });
    if (progress.batches % 4 === 0) scheduler.increaseEpoch();
  }
  return rates;
}

const EIGHT = [1, 1, 1, 1, 1, 0.75, 0.5, 0.25];

test.for([['8u'], ['80t'], ['9e,8u', 8], ['2e', 8], ['2e']])(
  'until %s, with %s examples counted, the rate holds and then falls to zero',
  ([after, dataSize]) => {
    expect(ratesOf({ after }, { dataSize })).toEqual(EIGHT);
  },
);

test('it follows the warm-up, and is the same wherever the run is resumed', () => {
  const given = { after: '3e', 'lr-warmup': '2', 'lr-cooldown': 0.75 };
  const whole = ratesOf(given, { dataSize: 8 });
  expect(whole.slice(0, 3)).toEqual([0, 0.5, 1]);
  for (let most = 1; most < whole.length; most++) {
    const progress = freshProgress();
    const first = ratesOf(given, { progress, dataSize: 8, most });
    expect([...first, ...ratesOf(given, { progress, dataSize: 8 })]).toEqual(whole);
  }
});

test("given a later end, a finished run warms up again to the longer run's schedule", () => {
  const progress = freshProgress();
  const { lines, logger } = recordingLogger();
  ratesOf({ after: '8u', 'lr-warmup': '2' }, { progress });
  const longer = { after: '16u', 'lr-warmup': '2' };
  expect(ratesOf(longer, { progress, logger })).toEqual([
    0,
    0.875 / 2,
    ...ratesOf(longer).slice(10),
  ]);
  expect(lines.join('\n')).toMatch(/had cooled down.* warms up again/);
});

test('a warm-up in epochs begins above zero, and one in another unit than the last is over', () => {
  const progress = freshProgress();
  ratesOf({ after: '1e', 'lr-warmup': '2e' }, { progress, dataSize: 8 });
  expect(ratesOf({ after: '4e', 'lr-warmup': '2e' }, { progress, most: 1 })).toEqual([0.5]);
  progress['warmup-start'] = '4u';
  expect(ratesOf({ after: '4e', 'lr-warmup': '1e' }, { progress, most: 1 })).toEqual([1]);
});

test('a higher rate is no later end, and a resume without the cooldown is one', () => {
  const progress = freshProgress();
  ratesOf({ after: '4u', 'lr-cooldown': 0, 'learn-rate': 0.1 }, { progress });
  expect(ratesOf({ after: '8u', 'lr-warmup': '2' }, { progress })).toEqual(EIGHT.slice(4));
  const uncooled = { after: '11u', 'lr-warmup': '2', 'lr-cooldown': 0 };
  expect(ratesOf(uncooled, { progress })).toEqual([0, 0.5, 1]);
});

test('stalls do not stop a run on its way to a later end, even after a resume', () => {
  const progress = freshProgress();
  ratesOf({ after: '8u' }, { progress });
  const longer = { after: '16u', 'early-stopping': 1 };
  ratesOf(longer, { progress, most: 2 });
  progress.stalled = 3;
  expect(ratesOf(longer, { progress })).toHaveLength(6);
});

test('it needs an end that can be seen coming', () => {
  expect(() => ratesOf({})).toThrow(/give "after"/);
  expect(() => ratesOf({ after: '1e' })).toThrow(/Give "after" in updates/);
  expect(() => ratesOf({ after: '10e' }, { isStream: true })).toThrow(/Give "after" in updates/);
  expect(ratesOf({ after: '1e' }, { dataSize: 8 })).toEqual([1, 1, 1, 0.5]);
});

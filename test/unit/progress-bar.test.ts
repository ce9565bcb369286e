import { describe, expect, test } from 'vitest';
import { Meter } from '#dist/cli/meter.js';

describe('the text', () => {
  /** An update of 500 words every 2 seconds. */
  function meterAfter(updates, eventOf) {
    const meter = new Meter('words');
    for (const update of updates)
      meter.add({ update, epoch: 3, cost: 2.5, labels: 500, ...eventOf(update) }, 2 * update);
    return meter;
  }
  const resumed = meterAfter([4998, 4999, 5000], (update) => ({ done: update / 8192 }));

  test("a resumed run's time left goes by its own pace", () => {
    // 3,192 updates are left, which take 6,384 seconds.
    expect(resumed.format(100)).toBe(
      `${'█'.repeat(18)}${'░'.repeat(12)} 61%  Ep. 3  Up. 5,000  Cost 2.500  250 words/s  1h 46m left`,
    );
  });

  test('a run with no known end has no bar or time left, and skipped updates have no cost', () => {
    const meter = meterAfter([1, 2], (update) => update === 2 && { cost: NaN, skipped: true });
    expect(meter.format(100)).toBe('Ep. 3  Up. 2  Cost 2.500  250 words/s');
  });

  test('it fits any width, and keeps what matters most', () => {
    for (let width = 0; width < 100; width++)
      expect(resumed.format(width).length).toBeLessThanOrEqual(width);
    expect(resumed.format(30)).toBe('61%  Cost 2.500  1h 46m left');
  });
});

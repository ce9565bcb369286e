import { describe, expect, test } from 'vitest';
import { Meter } from '#dist/cli/meter.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';
import { inTerminal } from '../support/terminal.js';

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

describe('in a terminal', () => {
  test('the bar stays below the log and what a hook prints, and leaves nothing behind', async (context) => {
    const folder = smallRun();
    folder.write('hook.mjs', 'export default () => (console.log("Hi"), 1);');
    const args = 'train -c small.yml --log log --valid-hooks hook.mjs';
    const run = inTerminal(context, folder, args, 72);
    expect(await run.status, run.output).toBe(0);

    const log = linesOf(folder.read('log'));
    const early = await run.screen(
      run.output.slice(0, run.output.indexOf('\x1b[J', run.output.indexOf('Up. 3 :'))),
    );
    expect(early.at(-1)).toMatch(
      /^█+░+ 50% {2}Ep\. 1 {2}Up\. 3 {2}Cost [\d.]+ {2}[\d,]+ words\/s {2}\d+s left$/,
    );
    expect(early.at(-1)).toHaveLength(71);
    expect(early.slice(0, -1)).toEqual(log.slice(0, early.length - 1));
    const valid = log.findIndex((line) => line.includes('[valid]'));
    expect(await run.screen()).toEqual(log.toSpliced(valid, 0, 'Hi'));
  });

  test.for([
    ['Ctrl-C', '', (run) => run.type('\x03'), 130],
    [
      'a SIGTERM that ends it at once',
      '--sigterm exit-immediately',
      (run) => run.kill('SIGTERM'),
      143,
    ],
  ])('the bar is gone after %s', async ([, flags, stop, status], context) => {
    const folder = smallRun();
    const args = `train -c small.yml --log log --after 0e --disp-freq 1Mu ${flags}`;
    const run = inTerminal(context, folder, args);
    await expect.poll(() => run.output, { timeout: 90_000 }).toMatch(/Cost \S+ {2}\S+ words\/s/);
    stop(run);
    expect(await run.status).toBe(status);
    expect(await run.screen()).toEqual(linesOf(folder.read('log')));
  });

  test('--quiet shows nothing', async (context) => {
    const run = inTerminal(context, smallRun(), 'train -c small.yml --quiet');
    expect([await run.status, run.output]).toEqual([0, '']);
  });
});

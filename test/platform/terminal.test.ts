import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';
import { inTerminal } from '../support/terminal.js';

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

test('a signal from a terminal that has closed saves', async (context) => {
  const folder = smallRun();
  const run = inTerminal(context, folder, 'train -c small.yml --after 0 --log log');
  await expect.poll(() => run.output, { timeout: 90_000 }).toMatch(/Up. 2 /);
  // The parent of the command holds the terminal's other end.
  const status = readFileSync(`/proc/${folder.read('pid').trim()}/status`, 'utf8');
  process.kill(Number(/PPid:\s*(\d+)/.exec(status)[1]), 'SIGKILL');
  await expect.poll(() => existsSync(folder.at('model.npz.lock')), { timeout: 60_000 }).toBe(false);
  expect(folder.read('log')).toMatch(/Stopping at SIGHUP/);
  expect(parse(folder.read('model.npz.progress.yml')).batches).toBeGreaterThanOrEqual(2);
});

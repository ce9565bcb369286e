// Runs that end before their time: by a signal, by divergence, or by a fault in what they read.
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { attempt, expectRefusal, graphgroup, running } from '../support/cli.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const TRAIN = 'train -c small.yml';
const progressOf = (folder) => parse(folder.read('model.npz.progress.yml'));

/** Flags for a validation that goes on for as long as the file `busy` is there. */
function slowValidation(folder) {
  folder.write('busy', '');
  folder.write(
    'score.sh',
    '#!/bin/sh\ntouch began\nwhile [ -e busy ]; do sleep 0.1; done\necho 7\n',
  );
  chmodSync(folder.at('score.sh'), 0o755);
  return '--valid-metrics valid-script --valid-script-path ./score.sh --valid-freq 4u';
}

describe('a signal', () => {
  test.for([
    ['SIGTERM', 143],
    ['SIGINT', 130],
  ])('%s saves every update that was logged, and exits with %i', async ([signal, status]) => {
    const folder = smallRun();
    const run = await running(folder, `${TRAIN} --after 0 --cpu-threads 2`, /Up. 5 /);
    run.child.kill(signal);
    expect(await run.closed).toEqual([status, null]);
    expect(progressOf(folder).batches).toBe(Number(run.log.match(/(?<=Up. )\d+/g).at(-1)));
    expect(existsSync(folder.at('model.npz.optimizer.npz'))).toBe(true);
  });

  test('saves though nothing reads the log any more', async () => {
    const folder = smallRun();
    const run = await running(folder, `${TRAIN} --after 0`, /Up. 2 /);
    run.child.stderr.destroy();
    await once(run.child.stderr, 'close');
    run.child.kill('SIGINT');
    expect(await run.closed).toEqual([130, null]);
    expect(progressOf(folder).batches).toBeGreaterThanOrEqual(2);
  });

  test('ends a validation, which the next start makes up for', async () => {
    const folder = smallRun();
    const command = `${TRAIN} ${slowValidation(folder)}`;
    const run = await running(folder, command, /Up. 4 /);
    await expect.poll(() => existsSync(folder.at('began')), { timeout: 60_000 }).toBe(true);
    run.child.kill('SIGTERM');
    expect(await run.closed).toEqual([143, null]);
    expect(progressOf(folder)).toMatchObject({ batches: 4, 'validation-due': true });

    folder.write('score.sh', '#!/bin/sh\necho 7\n');
    const { log } = await graphgroup(folder, command);
    expect(log.match(/Up. \d : valid-script : 7/g)).toEqual([
      'Up. 4 : valid-script : 7',
      'Up. 6 : valid-script : 7',
    ]);
  });

  test('that comes second exits at once, and saves nothing', async () => {
    const folder = smallRun();
    // The first update never ends.
    const run = await running(
      folder,
      `${TRAIN} --backend cpu --dim-emb 1024 --mini-batch 400`,
      /Training started/,
    );
    run.child.kill('SIGTERM');
    await expect.poll(() => run.log, { timeout: 60_000 }).toMatch(/Stopping at SIGTERM/);
    // Those of the first second are taken for repeats.
    await expect.poll(() => run.child.kill('SIGINT'), { timeout: 60_000 }).toBe(false);
    expect(await run.closed).toEqual([null, 'SIGINT']);
    expect(existsSync(folder.at('model.npz'))).toBe(false);
  });
});

describe('an update that is not finite', () => {
  /** Flags that make these lines overflow. */
  function overflowing(folder, isBad) {
    folder.write(
      'weights',
      linesOf(folder.read('train.en'))
        .map((_, i) => (isBad(i + 1) ? '3e38\n' : '1\n'))
        .join(''),
    );
    return '--data-weighting weights --shuffle none --maxi-batch 1 --mini-batch 4';
  }

  test('is skipped and logged with its lines, and as the last one does not keep the run from being saved', async () => {
    const folder = smallRun();
    const { log } = await graphgroup(
      folder,
      `${TRAIN} ${overflowing(folder, (line) => line === 22)}`,
    );
    expect(log.match(/Skipped .*/g)).toEqual([
      'Skipped update 6: it is not finite. Corpus lines: 21 22 23 24',
    ]);
    expect(progressOf(folder).batches).toBe(6);
  });

  test('ten times in a row ends the run, and leaves the last checkpoint', async () => {
    const folder = smallRun();
    const command = `${TRAIN} ${overflowing(folder, (line) => line > 24)}`;
    await graphgroup(folder, command);
    const good = readFileSync(folder.at('model.npz'));
    await expectRefusal(
      folder,
      `${command} --after 99u`,
      /diverged: the last 10 updates were not finite/,
    );
    expect(readFileSync(folder.at('model.npz')).equals(good)).toBe(true);
  });

  test.for(['1e15', '1e38'])(
    'is foreseen: a last step at the rate %s does not replace a good model',
    async (rate) => {
      const folder = smallRun();
      await graphgroup(folder, TRAIN);
      const good = readFileSync(folder.at('model.npz'));
      await expectRefusal(
        folder,
        `${TRAIN} -l ${rate} --after 7u`,
        /diverged: the weights give no finite cost/,
      );
      expect(readFileSync(folder.at('model.npz')).equals(good)).toBe(true);
    },
  );
});

test('a bad line in a stream ends the run, after saving its whole updates', async () => {
  const folder = smallRun();
  const run = await running(
    folder,
    `${TRAIN} -t stdin --shuffle none --maxi-batch 1 --mini-batch 2 --optimizer-delay 2`,
    /started/,
  );
  run.child.stdin.write('a\tb\n'.repeat(10));
  await expect.poll(() => run.log, { timeout: 60_000 }).toMatch(/Up. 2 /);
  run.child.stdin.end('a\tb\tc\n');
  expect(await run.closed).toEqual([1, null]);
  expect(run.log).toMatch(/Error: stdin, line 11: expected 2 fields/);
  expect(progressOf(folder)).toMatchObject({ batches: 2, samples: 8 });
});

test('an error does not save weights that have just diverged', async () => {
  const folder = smallRun();
  await graphgroup(folder, TRAIN);
  const good = readFileSync(folder.at('model.npz'));
  const flags =
    '-t stdin --shuffle none --maxi-batch 1 --mini-batch 2 --no-restore-corpus -l 1e15 --after 0';
  const run = await running(folder, `${TRAIN} ${flags}`, /started/);
  run.child.stdin.write('a\tb\n'.repeat(2));
  await expect.poll(() => run.log, { timeout: 60_000 }).toMatch(/Up. 7 /);
  run.child.stdin.end('a\tb\tc\n');
  expect(await run.closed).toEqual([1, null]);
  expect(run.log).toMatch(/Could not save: the weights give no finite cost/);
  expect(readFileSync(folder.at('model.npz')).equals(good)).toBe(true);
});

test('a log on a full disk is named, and training goes on', async ({ skip }) => {
  skip(!existsSync('/dev/full'), 'it needs /dev/full');
  const { log, status } = await attempt(smallRun(), `${TRAIN} --log /dev/full`);
  expect(log.match(/Cannot write the log \/dev\/full: ENOSPC/g)).toHaveLength(1);
  expect(status).toBe(0);
});

// Corpora that come through pipes, and the temporary files that hold them.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import {
  cleanEpoch,
  filesOf,
  ON_DISK,
  openCorpus,
  PAIRS,
  sidesOf,
  SMALL,
  TSV,
} from '../support/corpora.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

/** The files in `temp` that a process has open. */
function openIn(folder, pid = process.pid) {
  const links = readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`);
  return links.filter(
    (link) => existsSync(link) && readlinkSync(link).startsWith(folder.at('temp')),
  );
}

test.for([
  ['in memory', {}],
  ['on disk', ON_DISK],
])('%s, named pipes give any number of epochs', async ([, opening]) => {
  const [folder, files] = [scratch(), filesOf(PAIRS)];
  execFileSync('mkfifo', ['source', 'target'], { cwd: folder.path });
  const opened = openCorpus(folder, SMALL, opening);
  for (const name of ['target', 'source']) await writeFile(folder.at(name), files[name]);
  for (const epoch of [1, 2])
    expect(sidesOf(await (await opened).epoch({ epoch }))).toEqual(await cleanEpoch({ epoch }));
  expect(readdirSync(folder.at('temp'))).toEqual([]);
});

test('a signal ends the wait for a pipe that nobody writes', async () => {
  const folder = scratch();
  execFileSync('mkfifo', [folder.at('all')]);
  const signal = AbortSignal.timeout(20);
  await expect(openCorpus(folder, TSV, { signal })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
});

describe.runIf(process.platform === 'linux')('temporary files', () => {
  const many = () => scratch(filesOf(range(200).flatMap(() => PAIRS)));

  test('are freed when a pass is left', async () => {
    const folder = many();
    const pass = (await openCorpus(folder, SMALL, ON_DISK)).batches();
    await pass.next();
    expect(openIn(folder)).toHaveLength(1);
    await pass.return();
    expect(openIn(folder)).toEqual([]);
  });

  test('do not outlive SIGKILL', async () => {
    const folder = many();
    const script = fileURLToPath(new URL('../fixtures/shuffling-process.js', import.meta.url));
    const child = spawn(process.execPath, [script], { cwd: folder.path });
    onTestFinished(() => child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    expect(openIn(folder, child.pid)).toHaveLength(1);
    child.kill('SIGKILL');
    await once(child, 'close');
    expect(readdirSync(folder.at('temp'))).toEqual([]);
  });

  test('are not made with shuffle-in-ram', async () => {
    const folder = scratch(filesOf(PAIRS));
    const { epoch } = await openCorpus(folder, { ...SMALL, 'shuffle-in-ram': true }, ON_DISK);
    expect(sidesOf(await epoch())).toEqual(await cleanEpoch());
    expect(existsSync(folder.at('temp'))).toBe(false);
  });

  test('that find no room stop training with an error that names tempdir', () => {
    const folder = smallRun();
    const bin = fileURLToPath(new URL('../../bin/graphgroup.js', import.meta.url));
    const script = 'ulimit -f 8; "$@" train -c small.yml -T temp -t <(cat train.en) train.de';
    const { status, stderr } = spawnSync('bash', ['-c', script, 'bash', process.execPath, bin], {
      cwd: folder.path,
      encoding: 'utf8',
    });
    expect(stderr).toMatch(/Error: Cannot keep a temporary file in temp: EFBIG.* Set "tempdir"/);
    expect(status).toBe(1);
    expect(readdirSync(folder.at('temp'))).toEqual([]);
    expect(existsSync(folder.at('model.npz'))).toBe(false);
  });
});

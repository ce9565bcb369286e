// translate from a file to a file: whatever stops it, the same command ends with an unbroken run's bytes.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { UnfinishedOutput } from '#dist/translation/jobs/unfinished-output.js';
import { attempt, BIN, expectRefusal, graphgroup, start } from '../support/cli.js';
import { linesOf, marianCase } from '../support/files.js';

const MODEL = 'translate -m end.npz -v vocab.yml vocab.yml --cpu-threads 1 --max-length 50';
const JOB = `${MODEL} -b 2 --mini-batch 2 --maxi-batch 2 -i in`;
const LONG = 'dog '.repeat(60);

function setUp() {
  const folder = marianCase('postnorm-adam');
  folder.write('in', folder.read('test.en'));
  const bytes = (name) => fs.readFileSync(folder.at(name));
  const leftovers = () => fs.readdirSync(folder.path).filter((name) => name.includes('unfinished'));
  return { ...folder, bytes, leftovers };
}

/** The disk is full in the middle of the third group. */
async function stopOnFullDisk(folder, command) {
  const { append } = UnfinishedOutput.prototype;
  let calls = 0;
  const spy = vi.spyOn(UnfinishedOutput.prototype, 'append').mockImplementation(function (text) {
    if (++calls < 3) return append.call(this, text);
    fs.appendFileSync(`${this.folder}/text`, 'half a li');
    throw new Error('ENOSPC: no space left on device');
  });
  await expectRefusal(folder, command, /no space left/);
  spy.mockRestore();
}

test('a killed job goes on, with its n-best lists, gzip and unusable lines, and refuses a twin', async () => {
  const folder = setUp();
  const lines = Array(12)
    .fill(linesOf(folder.read('test.en')))
    .flat();
  folder.write('in', gzipSync([LONG, ...lines, LONG].join('\n')));
  const command = `${JOB} --n-best -o out.gz`;
  const failure = new RegExp(`2 of ${lines.length + 2} lines could not be used.* in, line 1: `);
  await expectRefusal(folder, `${JOB} --n-best -o whole.gz`, failure);
  folder.write('out.gz', 'an older result');

  const child = start(folder, command);
  await expect
    .poll(() => fs.existsSync(folder.at('out.gz.unfinished/progress')), {
      timeout: 60_000,
      interval: 2,
    })
    .toBe(true);
  child.kill('SIGSTOP');
  await expectRefusal(folder, command, /Another job is writing out.gz/);
  child.kill('SIGKILL');
  await once(child, 'close');
  expect(folder.read('out.gz')).toBe('an older result');

  const { log, status } = await attempt(folder, command);
  expect(log).toMatch(/Resuming out.gz after line [1-9]/);
  expect(log).toMatch(failure);
  expect(status).toBe(1);
  expect(folder.bytes('out.gz')).toEqual(folder.bytes('whole.gz'));
  expect(String(gunzipSync(folder.bytes('out.gz')))).toMatch(
    new RegExp(`^${lines.length + 1} \\|`, 'm'),
  );
  expect(folder.leftovers()).toEqual([]);
});

test('a job keeps the seed that it drew, and goes on only with the same files and options', async () => {
  const folder = setUp();
  folder.write('prefixes', '\n'.repeat(linesOf(folder.read('in')).length));
  const sampling = `${JOB} prefixes --force-decode --output-sampling`;
  const command = `${sampling} -o out`;
  await stopOnFullDisk(folder, command);
  expect(fs.existsSync(folder.at('out'))).toBe(false);

  await expectRefusal(
    folder,
    `${command} --normalize 1`,
    /differs in the option "normalize" \(it was 0\)\. /,
  );
  const changes = [
    ['prefixes', `a${folder.read('prefixes')}`, /differs in the file of "input"\. /],
    ['end.npz', folder.bytes('start.npz'), /differs in the file of "models"/],
    ['out.unfinished/text', 'other text', /text is damaged/],
  ];
  for (const [name, contents, cause] of changes) {
    const before = folder.bytes(name);
    folder.write(name, contents);
    await expectRefusal(folder, command, cause);
    folder.write(name, before);
  }

  const { log } = await graphgroup(folder, command.replace('--cpu-threads 1', '--cpu-threads 2'));
  expect(log).toContain('Resuming out after line 8');
  const { stdout } = await graphgroup(folder, `${sampling} ${/--seed \d+/.exec(log)[0]}`);
  expect(folder.read('out')).toBe(stdout);
});

test('a job that ends just after its rename is not done again, and a link and a mode stay', async () => {
  const folder = setUp();
  fs.writeFileSync(folder.at('real'), 'old', { mode: 0o600 });
  fs.symlinkSync('real', folder.at('out'));
  const spy = vi
    .spyOn(UnfinishedOutput.prototype, 'remove')
    .mockRejectedValueOnce(new Error('killed'));
  onTestFinished(() => spy.mockRestore());
  const command = `${MODEL} -b 1 -i in -o out`.replace('end.npz', 'start.npz');
  await expectRefusal(folder, command, /killed/);
  expect((await graphgroup(folder, command)).log).not.toContain('Total time');
  expect(folder.read('real')).toBe(folder.read('greedy.expected'));
  expect(fs.statSync(folder.at('real')).mode & 0o777).toBe(0o600);
  expect(folder.leftovers()).toEqual([]);
});

test('an empty input gives an empty gzip file', async () => {
  const folder = setUp();
  folder.write('in', '');
  await graphgroup(folder, `${JOB} -o out.gz`);
  expect(gunzipSync(folder.bytes('out.gz'))).toHaveLength(0);
});

test("/dev/stdout is the shell's own stream, so nothing around the output is lost", () => {
  const folder = setUp();
  const command = `'${process.execPath}' '${BIN}' ${JOB} --quiet -o /dev/stdout`;
  execFileSync('bash', ['-ec', `{ echo before; ${command}; echo after; } > all`], {
    cwd: folder.path,
  });
  const lines = linesOf(folder.read('all'));
  expect([lines[0], lines.length, lines.at(-1)]).toEqual(['before', 14, 'after']);
});

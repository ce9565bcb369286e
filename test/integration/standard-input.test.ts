// A program's standard input is what its `process.stdin` gives, although a data thread reads the corpus.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { smallRun } from '../support/small-run.js';

const PROGRAM = fileURLToPath(new URL('../fixtures/standard-input-program.js', import.meta.url));
const TEXT = `a header\n${'a\tb\n'.repeat(8)}`;

test.for([
  ['that it has read ahead and put back', [], TEXT],
  ['of its own thread', ['all.tsv'], ''],
])('a program trains on the input %s', ([, args, input]) => {
  const folder = smallRun();
  folder.write('all.tsv', TEXT);
  const { stdout, stderr, status } = spawnSync(process.execPath, [PROGRAM, ...args], {
    cwd: folder.path,
    input,
    encoding: 'utf8',
  });
  expect({ stdout, status }, stderr).toEqual({ stdout: '4\n', status: 0 });
});

// How signals reach a run, by way of npx too. A small program stands for the run.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../support/files.js';

// Its save keeps the main thread busy for BUSY milliseconds, and then lasts while the file `hold` is there.
const PROGRAM = `#!${process.execPath}
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { untilSignal } from '${new URL('../../dist/cli/signals.js', import.meta.url)}';

const { SIGTERM = 'save-and-exit', BUSY = 0 } = process.env;
setInterval(() => {}, 1000);
process.on('exit', () => console.log('exit'));
process.exit(await untilSignal({ sigterm: SIGTERM }, console, async (signal) => {
  console.log('started');
  await once(signal, 'abort');
  await setTimeout(0);
  console.log('saving');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(BUSY));
  do await setTimeout(200);
  while (existsSync('hold'));
  console.log('saved');
  return { interrupted: true };
}));
`;

/** Starts a command in a process group of its own, as a shell does. */
async function started(command, env = {}, files = {}) {
  const folder = scratch({ 'package.json': '{ "type": "module" }', ...files });
  mkdirSync(folder.at('node_modules/.bin'), { recursive: true });
  for (const path of ['run', 'node_modules/.bin/stand-in']) {
    folder.write(path, path === 'run' ? PROGRAM : '#!/bin/sh\nexec ./run\n');
    chmodSync(folder.at(path), 0o755);
  }
  const [program, ...args] = command.split(' ');
  const child = spawn(program, args, {
    cwd: folder.path,
    env: { ...process.env, npm_config_offline: 'true', ...env },
    detached: true,
  });
  const run = {
    child,
    log: '',
    closed: once(child, 'close'),
    signalGroup: (signal) => process.kill(-child.pid, signal),
    said: (text) => expect.poll(() => run.log, { timeout: 60_000, interval: 5 }).toContain(text),
  };
  onTestFinished(() => void (child.stdout.closed || run.signalGroup('SIGKILL')));
  child.stdout.on('data', (data) => (run.log += data));
  await run.said('started');
  return run;
}

test('a repeat that waits for a busy main thread is still a repeat', async () => {
  const run = await started('./run', { BUSY: '1500' });
  run.child.kill('SIGINT');
  await run.said('saving');
  run.child.kill('SIGINT');
  expect(await run.closed).toEqual([130, null]);
  expect(run.log).toContain('saved');
});

test.for(['save-and-exit', 'exit-immediately'])(
  "the SIGTERM that ends the process with %s runs its 'exit' listeners",
  async (mode) => {
    const run = await started('./run', { SIGTERM: mode }, { hold: '' });
    await expect.poll(() => run.child.kill('SIGTERM'), { timeout: 60_000 }).toBe(false);
    expect(await run.closed).toEqual([null, 'SIGTERM']);
    expect(run.log).toMatch(mode === 'save-and-exit' ? /saving\nexit\n$/ : /^started\nexit\n$/);
  },
);

/** It must go on for several checks of its parent, and then still hear a signal. */
async function expectToGoOn(run) {
  await setTimeout(700);
  run.signalGroup('SIGINT');
  await run.closed;
  expect(run.log).toMatch(/^Stopping at SIGINT[^]*saved/m);
}

test("a run in the background of npm's script outlives that", async () => {
  const files = {
    'package.json': '{ "type": "module", "scripts": { "go": "./run & read line" } }',
  };
  const run = await started('npm run go', {}, files);
  run.child.stdin.end('\n');
  await once(run.child, 'exit');
  await expectToGoOn(run);
});

describe.for(['/bin/bash', '/bin/dash'].filter((shell) => existsSync(shell)))(
  'under npx and %s',
  (shell) => {
    const env = { npm_config_script_shell: shell };

    test.for([
      ['Ctrl-C', (run) => run.signalGroup('SIGINT')],
      ['SIGTERM to npx alone', (run) => run.child.kill('SIGTERM')],
    ])('%s saves', async ([, stop]) => {
      const run = await started('npx stand-in', env);
      stop(run);
      await run.closed;
      expect(run.log).toContain('saved');
    });

    test('a run under nohup goes on after SIGHUP', async () => {
      const run = await started('nohup npx stand-in', env);
      run.signalGroup('SIGHUP');
      await expectToGoOn(run);
    });
  },
);

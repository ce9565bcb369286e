// Real ranks on this machine, under Open MPI's mpirun.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { MPI_ADDON } from '#dist/mpi/addon.js';
import { BIN } from './cli.js';
import { findProgram } from './tools.js';

export const TALLY_MODEL = fileURLToPath(new URL('../fixtures/tally-model.js', import.meta.url));

const MPIRUN = ['--allow-run-as-root', '--oversubscribe', '--bind-to', 'none'];

export function needMpi({ skip }) {
  skip(
    !findProgram('mpirun') || !existsSync(MPI_ADDON),
    'install Open MPI, and run "npm run setup:mpi"',
  );
}

/** Starts one rank for each command: words between spaces, or `{ args, script, folder }`. */
export function startRanks(folder, commands, env = {}) {
  const ranks = commands.flatMap((command) => {
    const { args = command, script = BIN, folder: own = folder } = command;
    return [
      ':',
      '-n',
      '1',
      '-wdir',
      own.path,
      process.execPath,
      script,
      ...args.split(' ').filter(Boolean),
    ];
  });
  const child = spawn('mpirun', [...MPIRUN, ...ranks.slice(1)], {
    env: { ...process.env, ...env },
  });
  // At SIGTERM it ends its ranks too.
  onTestFinished(() => child.kill());
  const run = { child, log: '', stdout: '' };
  child.stderr.on('data', (data) => (run.log += data));
  child.stdout.on('data', (data) => (run.stdout += data));
  run.ended = once(child, 'close').then(([status]) => ({
    status,
    log: run.log,
    stdout: run.stdout,
  }));
  return run;
}

/** Runs a command that must succeed. */
export async function onRanks(count, folder, command, env) {
  const result = await startRanks(folder, Array(count).fill(command), env).ended;
  expect(result.status, result.log).toBe(0);
  return result;
}

export function untilLogged(run, line) {
  return expect.poll(() => run.log, { timeout: 90_000, interval: 20 }).toMatch(line);
}

export function errorsIn(log) {
  return log.match(/(?<=^\[[^\]]*\] Error: ).*/gm) ?? [];
}

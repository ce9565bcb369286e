import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, inject, onTestFinished, vi } from 'vitest';

export const BIN = fileURLToPath(new URL('../../bin/graphgroup.js', import.meta.url));

const wordsOf = (args) => (Array.isArray(args) ? args : args.split(' ').filter(Boolean));

/** Starts graphgroup in a folder. `args` is a list, or words between spaces. */
export function start(folder, args, env = {}) {
  const child = spawn(process.execPath, [BIN, ...wordsOf(args)], {
    cwd: folder.path,
    env: { ...process.env, ...env },
  });
  // A command that fails early does not read its input.
  child.stdin.on('error', () => {});
  onTestFinished(() => child.kill('SIGKILL'));
  return child;
}

/** Starts graphgroup, and resolves when its log matches `line`. The result's `log` goes on growing. */
export async function running(folder, args, line, env) {
  const child = start(folder, args, env);
  const run = { child, log: '', closed: once(child, 'close') };
  child.stderr.on('data', (data) => (run.log += data));
  await expect.poll(() => run.log, { timeout: 90_000, interval: 20 }).toMatch(line);
  return run;
}

/** Runs graphgroup to its end, in a process of its own. */
export async function attempt(folder, args, { input = '', env } = {}) {
  const child = start(folder, args, env);
  child.stdin.end(input);
  const [stdout, log, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { stdout, log, status };
}

/** Calls the command's `main`, with this process's folder and streams replaced. Calls must not overlap. */
async function callMain(folder, args, input = '') {
  const { main } = await import('#dist/cli/main.js');
  const [stdout, log] = [[], []];
  const into = (chunks) =>
    new Writable({ write: (chunk, _, done) => (chunks.push(chunk), done()) });
  const streams = {
    stdin: Readable.from([Buffer.from(input)], { objectMode: false }),
    stdout: into(stdout),
    stderr: into(log),
  };
  const spies = Object.entries(streams).map(([name, stream]) =>
    vi.spyOn(process, name, 'get').mockReturnValue(stream),
  );
  // Training leaves listeners for these, since it expects its process to end with it.
  const listeners = ['exit', 'uncaughtException'].map((event) => [event, process.listeners(event)]);
  const home = process.cwd();
  process.chdir(folder.path);
  try {
    const status = await main(wordsOf(args));
    return { stdout: String(Buffer.concat(stdout)), log: String(Buffer.concat(log)), status };
  } finally {
    process.chdir(home);
    for (const spy of spies) spy.mockRestore();
    for (const [event, before] of listeners)
      for (const listener of process.listeners(event))
        if (!before.includes(listener)) process.off(event, listener);
  }
}

/**
 * A new process would load all modules again, so a command gets one only with `ownProcess`, with `env`,
 * which modules and addons read as they load, or on real GPUs, where CUDA's errors outlast a command.
 * So does training on `input`, since a data thread reads the process's real standard input.
 */
function runCommand(folder, args, { input, env, ownProcess } = {}) {
  const trainsOnInput = input !== undefined && wordsOf(args)[0] === 'train';
  if (ownProcess || trainsOnInput || env || inject('realGpus'))
    return attempt(folder, args, { input, env });
  return callMain(folder, args, input);
}

/** Runs a command that must succeed. */
export async function graphgroup(folder, args, options) {
  const result = await runCommand(folder, args, options);
  expect(result.status, result.log).toBe(0);
  return result;
}

/** Runs a command that must fail with one line that matches `cause`, and no stack trace. */
export async function expectRefusal(folder, args, cause, options) {
  const { log, status } = await runCommand(folder, args, options);
  expect(log.split('\n').filter((line) => line.includes('Error: '))).toEqual([
    expect.stringMatching(cause),
  ]);
  expect(log).not.toMatch(/^\s+at /m);
  expect(status).toBe(1);
}

/** The log's cost lines, without what depends on timing or is graphgroup's own. */
export function costLines(log) {
  return (log.match(/(?<=^\[[^\]]*\] )Ep\. .*/gm) ?? []).map((line) =>
    line.replace(/ : Time .* words\/s/, '').replace(/ : Stale .*/, ''),
  );
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';

export const BIN = fileURLToPath(new URL('../../bin/graphgroup.js', import.meta.url));

/** Starts graphgroup in a folder. `args` is a list, or words between spaces. */
export function start(folder, args, env = {}) {
  const words = Array.isArray(args) ? args : args.split(' ').filter(Boolean);
  const child = spawn(process.execPath, [BIN, ...words], {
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

/** Runs a command that must succeed. */
export async function graphgroup(folder, args, options) {
  const result = await attempt(folder, args, options);
  expect(result.status, result.log).toBe(0);
  return result;
}

/** Runs a command that must fail with one line that matches `cause`, and no stack trace. */
export async function expectRefusal(folder, args, cause, options) {
  const { log, status } = await attempt(folder, args, options);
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

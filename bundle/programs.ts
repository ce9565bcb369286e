// Runs the programs of a check. None outlasts its deadline or the check, and neither do its children.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { basename } from 'node:path';
import { ROOT } from './paths.js';

const LINES_OF_A_FAILURE = 25;

export interface RunOptions {
  env: NodeJS.ProcessEnv;
  /** On the clock of `performance.now()`. */
  deadline: number;
  onLine?: (line: string) => void;
}

export interface Output {
  stdout: string;
  /** Of stdout and stderr, as they came. */
  lines: string[];
}

export class ProgramError extends Error {
  constructor(
    readonly ending: string,
    lines: string[],
  ) {
    super([ending, ...lines.filter(Boolean).slice(-LINES_OF_A_FAILURE)].join('\n'));
  }
}

/** The process groups that have not been killed yet. */
const groups = new Set<number>();

function killGroup(leader: number): void {
  if (!groups.delete(leader)) return;
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // All of its processes have ended.
  }
}

export function killPrograms(): void {
  groups.forEach(killGroup);
}

/** Rejects with a `ProgramError` unless the program ends in time with status 0. */
export function run([program, ...args]: string[], options: RunOptions): Promise<Output> {
  const { env, deadline, onLine } = options;
  const name = basename(program === process.execPath ? args[0] : program);
  const milliseconds = deadline - performance.now();
  if (milliseconds <= 0)
    return Promise.reject(new ProgramError(`No time was left for ${name}`, []));

  const child = spawn(program, args, {
    cwd: ROOT,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const { pid } = child;
  if (pid) groups.add(pid);
  const output: Output = { stdout: '', lines: [] };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  for (const stream of [child.stdout, child.stderr]) {
    createInterface(stream).on('line', (line) => {
      output.lines.push(line);
      onLine?.(line);
    });
  }

  return new Promise((resolve, reject) => {
    const fail = (how: string): void => reject(new ProgramError(`${name} ${how}`, output.lines));
    // This does not wait for the end, since not even SIGKILL ends a process that is stuck in a driver.
    const timer = setTimeout(() => {
      if (pid) killGroup(pid);
      fail(`was stopped after ${Math.round(milliseconds / 1000)} s, which was all the time it had`);
    }, milliseconds);
    child.on('error', (error) => fail(`did not start: ${error.message}`));
    // A child that it left behind would keep the pipes open.
    child.on('exit', () => killGroup(pid!));
    child.on('close', (status, signal) => {
      clearTimeout(timer);
      if (status === 0) resolve(output);
      else fail(`ended with ${signal ?? `status ${status}`}`);
    });
  });
}

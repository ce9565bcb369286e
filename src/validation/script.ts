import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { excerpt } from '../common/errors.js';
import { unlessAborted } from '../common/signals.js';
import { withTemporaryFolder } from '../io/files.js';
import type { ProcessGroups } from './process-groups.js';

const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
/** Of each of a script's two outputs. */
const MOST_BYTES = 2 ** 20;

export interface ScriptContext {
  groups: ProcessGroups;
  tempdir: string;
  /** Is given what the script writes to standard error. */
  log(line: string): void;
  /** Ends the script, and all that it has started. */
  signal: AbortSignal;
}

async function endOf(file: FileHandle): Promise<string> {
  const { size } = await file.stat();
  const length = Math.min(size, MOST_BYTES);
  return String((await file.read(Buffer.alloc(length), 0, length, size - length)).buffer);
}

function scoreOf({ exitCode, signalCode }: ChildProcess, output: string, command: string): number {
  if (exitCode !== 0)
    throw new Error(`${command} ended with ${signalCode ?? `status ${exitCode}`}`);
  if (NUMBER.test(output) && Number.isFinite(Number(output))) return Number(output);
  throw new Error(
    `${command} must print one number and nothing else, but printed ${JSON.stringify(excerpt(output))}`,
  );
}

/**
 * Runs a validation script, and returns the number that it prints. As in Marian, `command` may be a
 * shell command such as `bash score.sh`. File names and arguments stay text.
 */
export function runScript(
  command: string,
  args: string[],
  { groups, tempdir, log, signal }: ScriptContext,
): Promise<number> {
  const isFile = command.includes('/') && existsSync(command);
  const words = isFile ? ['"$@"', 'sh', command] : [`${command} "$@"`, 'sh'];
  return withTemporaryFolder(tempdir, async (folder) => {
    // Files and not pipes, which what the script has started in the background would keep open.
    const outputs = await Promise.all(['1', '2'].map((name) => open(join(folder, name), 'a+')));
    try {
      signal.throwIfAborted();
      const script = spawn('sh', ['-c', ...words, ...args], {
        stdio: ['ignore', ...outputs.map(({ fd }) => fd)],
        detached: true,
      });
      groups.add(script);
      await unlessAborted(once(script, 'exit'), signal).catch(async (error: unknown) => {
        await groups.end();
        throw error;
      });
      const [output, complaints] = await Promise.all(outputs.map(endOf));
      for (const line of complaints.split('\n')) if (line.trim()) log(line);
      return scoreOf(script, output.trim(), command);
    } finally {
      await Promise.all(outputs.map((file) => file.close()));
    }
  });
}

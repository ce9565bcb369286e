import { createReadStream } from 'node:fs';
import { addAbortSignal, pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { inContext } from '../common/errors.js';
import { requireFile } from './files.js';

export function isStandardInput(path: string): boolean {
  return path === 'stdin' || path === '-';
}

function openText(path: string): Readable {
  if (isStandardInput(path)) return process.stdin;
  requireFile(path, 'file');
  // A failure of either stream reaches the reader as a failure of the last.
  const file = createReadStream(path);
  return path.endsWith('.gz') ? pipeline(file, createGunzip(), () => {}) : file;
}

/**
 * The lines of a UTF-8 file, gzipped if its name says so, in groups as they become available. Only a line feed ends a line, as
 * for `wc -l`, so that a stray carriage return cannot shift one side of a corpus against the other.
 */
export async function* readLineGroups(
  path: string,
  signal?: AbortSignal,
): AsyncGenerator<string[]> {
  const stream = openText(path);
  if (signal) addAbortSignal(signal, stream);
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let unfinished = '';
  try {
    for await (const bytes of stream) {
      const lines = decoder.decode(bytes, { stream: true }).split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop()!;
      if (lines.length > 0) yield lines.map(withoutCarriageReturn);
    }
    unfinished += decoder.decode();
  } catch (error) {
    signal?.throwIfAborted();
    throw inContext(`Cannot read ${path}`, error);
  }
  if (unfinished) yield [withoutCarriageReturn(unfinished)];
}

function withoutCarriageReturn(line: string): string {
  return line.endsWith('\r') ? line.slice(0, -1) : line;
}

/** Line i of each file together, in groups. Fails when one file ends before another. */
export async function* readParallelLines(
  paths: string[],
  signal?: AbortSignal,
): AsyncGenerator<string[][]> {
  const readers = paths.map((path) => readLineGroups(path, signal));
  const buffers: string[][] = paths.map(() => []);
  let linesRead = 0;
  try {
    for (;;) {
      for (const [i, reader] of readers.entries()) {
        if (buffers[i].length === 0) buffers[i] = (await reader.next()).value ?? [];
      }
      const count = Math.min(...buffers.map((buffer) => buffer.length));
      if (count === 0) break;
      const columns = buffers.map((buffer) => buffer.splice(0, count));
      linesRead += count;
      yield columns[0].map((_, row) => columns.map((column) => column[row]));
    }
    const longer = buffers.findIndex((buffer) => buffer.length > 0);
    if (longer < 0) return;
    const shorter = buffers.findIndex((buffer) => buffer.length === 0);
    throw new Error(
      `Parallel files must have the same number of lines, ` +
        `but ${paths[shorter]} ends after ${linesRead} and ${paths[longer]} has more`,
    );
  } finally {
    await Promise.all(readers.map((reader) => reader.return(undefined)));
  }
}

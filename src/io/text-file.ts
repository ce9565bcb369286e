// Opens a file, a pipe or standard input as a stream of text.
import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { PassThrough, pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { shellWord } from '../common/scripts.js';
import { requireFile } from './files.js';
import { isGzip, requirePlain, SIGNATURE_BYTES } from './signatures.js';

export function isStandardInput(path: string): boolean {
  return path === 'stdin' || path === '-';
}

/** Standard input, a named pipe or a shell's `<(...)`: what has been read of it is gone. */
export function isReadOnce(path: string): boolean {
  return isStandardInput(path) || statSync(path, { throwIfNoEntry: false })?.isFile() === false;
}

/** Text that can be opened, and what errors call it. */
export interface TextSource {
  name: string;
  open(): Readable;
}

function openBytes(path: string, chunkBytes?: number, input?: Readable): Readable {
  if (isStandardInput(path)) return input ?? process.stdin;
  requireFile(path, 'file');
  // A file stream would wait for a silent pipe in a thread that no signal can call back.
  return statSync(path).isFIFO()
    ? new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false })
    : createReadStream(path, { highWaterMark: chunkBytes });
}

/**
 * Looks at so many bytes, or up to a line feed, since the writer of a line may be waiting for its answer.
 * `all` is the whole stream, its head included.
 */
export async function readHead(
  stream: AsyncIterable<Buffer>,
  bytes: number,
): Promise<{ head: Buffer; all: AsyncIterable<Buffer> }> {
  const rest = stream[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < bytes && !head.includes('\n')) {
    const { done, value } = await rest.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { head, all: all() };
}

/** The bytes of a file that may be gzipped. `checkPlain` is given the head of one that is not. */
export async function* unzipped(
  file: Readable,
  chunkBytes?: number,
  checkPlain?: (head: Buffer) => void,
): AsyncGenerator<Buffer> {
  const { head, all } = await readHead(file, SIGNATURE_BYTES);
  // A failure of either stream reaches the reader as a failure of the last.
  if (isGzip(head)) return yield* pipeline(all, createGunzip({ chunkSize: chunkBytes }), () => {});
  checkPlain?.(head);
  yield* all;
}

function textOf(file: Readable, path: string, chunkBytes?: number): AsyncGenerator<Buffer> {
  const advise = (command: string): string =>
    isReadOnce(path)
      ? `Pipe in what "${command} FILE" prints`
      : `In its place give <(${command} ${shellWord(path)}), or a file of what that command prints`;
  return unzipped(file, chunkBytes, (head) => requirePlain(head, advise));
}

/** A UTF-8 file, which may be gzipped whatever its name. `input` stands in for standard input. */
export function textFile(path: string, chunkBytes?: number, input?: Readable): TextSource {
  function open(): Readable {
    const file = openBytes(path, chunkBytes, input);
    const text = new PassThrough().on('close', () => file.destroy());
    return pipeline(textOf(file, path, chunkBytes), text, () => {});
  }
  return { name: path, open };
}

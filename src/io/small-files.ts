// Files that are read whole, and so have a limit on their size.
import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { constants, gunzipSync } from 'node:zlib';
import { inContext } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { shellWord } from '../common/scripts.js';
import { requireFile } from './files.js';
import { isGzip, requireNoPointer, requirePlain } from './signatures.js';

/** The first bytes of a file, or all if it has fewer. */
export function readStart(path: string, length: number): Buffer {
  // Pages that are never written take no memory.
  const buffer = Buffer.allocUnsafeSlow(length);
  const file = openSync(path, 'r');
  try {
    let filled = 0;
    for (let count; (count = readSync(file, buffer, filled, length - filled, null)) > 0;)
      filled += count;
    return buffer.subarray(0, filled);
  } finally {
    closeSync(file);
  }
}

/** Enough of a gzipped file for its header, which has a name, and for the start of its contents. */
const PACKED_START_BYTES = 4096;

/** The first few bytes of what a file holds, which may be gzipped. */
export function readUnpackedStart(path: string, length: number): Buffer {
  const start = readStart(path, PACKED_START_BYTES);
  const unpacked = isGzip(start)
    ? gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH })
    : start;
  return unpacked.subarray(0, length);
}

/** Counts what it reads, since a pipe has no size to ask for. */
function readBytes(path: string, mostBytes: number): Buffer {
  const bytes = readStart(path, mostBytes + 1);
  if (bytes.length > mostBytes) throw pastLimit('it has', mostBytes, 'bytes');
  requireNoPointer(bytes);
  return bytes;
}

/** A pipe would not do for a vocabulary, whose name says what kind it is. */
function adviceFor(path: string): (command: string) => string {
  return (command) => `Save what this prints, and give that file: ${command} ${shellWord(path)}`;
}

/** The bytes of a file that must not be compressed. */
export function readAtMost(path: string, mostBytes: number): Buffer {
  const bytes = readBytes(path, mostBytes);
  requirePlain(bytes, adviceFor(path));
  return bytes;
}

function gunzipAtMost(bytes: Buffer, mostBytes: number): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: mostBytes });
  } catch (error) {
    const isTooLarge = (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE';
    throw isTooLarge ? pastLimit('it expands to', mostBytes, 'bytes') : error;
  }
}

function firstLineNotUtf8(bytes: Buffer): number {
  for (let line = 1, start = 0; ; line++) {
    const end = bytes.indexOf('\n', start);
    if (end < 0 || !isUtf8(bytes.subarray(start, end))) return line;
    start = end + 1;
  }
}

/** The bytes of a file that may be gzipped. */
export function readUnpacked(path: string, mostBytes: number): Buffer {
  const bytes = readBytes(path, mostBytes);
  if (isGzip(bytes)) return gunzipAtMost(bytes, mostBytes);
  requirePlain(bytes, adviceFor(path));
  return bytes;
}

function readText(path: string, mostBytes: number): string {
  const bytes = readUnpacked(path, mostBytes);
  if (!isUtf8(bytes)) {
    const line = firstLineNotUtf8(bytes);
    throw new Error(`line ${line} is not UTF-8. Convert the file, for example with iconv`);
  }
  const text = new TextDecoder().decode(bytes);
  // As in a corpus, a carriage return ends a line only in a text that has no line feed.
  return text.includes('\n') ? text : text.replaceAll('\r', '\n');
}

/** Reads a text file with `read`, and names the file in any error. */
export function readFileWith<T>(
  path: string,
  role: string,
  read: (text: string) => T,
  mostBytes = LIMITS.yamlBytes,
): T {
  requireFile(path, role);
  try {
    return read(readText(path, mostBytes));
  } catch (error) {
    throw inContext(`Cannot read the ${role} ${path}`, error);
  }
}

// CRC-32 of whole files, and text that carries its own.
import { createReadStream } from 'node:fs';
import { crc32 } from 'node:zlib';

export interface Checksum {
  bytes: number;
  /** Eight hexadecimal digits. */
  crc32: string;
}

const hexadecimal = (value: number): string => value.toString(16).padStart(8, '0');

/** The checksum of a file's contents. Each piece goes through `use` before the next is asked for. */
export async function checksumOf(
  pieces: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  use?: (piece: Uint8Array) => Promise<void>,
): Promise<Checksum> {
  let bytes = 0;
  let crc = 0;
  for await (const piece of pieces) {
    bytes += piece.length;
    // zlib starts afresh when it is given an array without memory.
    if (piece.length > 0) crc = crc32(piece, crc);
    await use?.(piece);
  }
  return { bytes, crc32: hexadecimal(crc) };
}

export function checksumOfFile(path: string): Promise<Checksum> {
  return checksumOf(createReadStream(path, { highWaterMark: 2 ** 22 }));
}

const SEAL = /^# crc32 (\S*).*\n?/;

/** YAML under a comment with its checksum. The comment comes first, so that it outlasts a cut. */
export function sealed(yaml: string): string {
  return `# crc32 ${hexadecimal(crc32(yaml))} of the lines below. To edit them, delete this line.\n${yaml}`;
}

export function isSealed(text: string): boolean {
  return SEAL.test(text);
}

/** Text without a seal passes: a person has edited it, or another program wrote it. */
export function requireUnbrokenSeal(text: string): void {
  const seal = SEAL.exec(text);
  if (seal && seal[1] !== hexadecimal(crc32(text.slice(seal[0].length)))) {
    throw new Error(
      'it is damaged: its checksum is wrong. If you have edited it, delete its first line',
    );
  }
}

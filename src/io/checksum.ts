// CRC-32 of whole files, and text that carries its own.
import { createReadStream } from 'node:fs';
import { crc32 } from 'node:zlib';

export interface Checksum {
  bytes: number;
  /** Eight hexadecimal digits. */
  crc32: string;
}

const hexadecimal = (value: number): string => value.toString(16).padStart(8, '0');

/** The checksum of a file's contents, taken piece by piece. */
export class RunningChecksum {
  #bytes = 0;
  #crc = 0;

  add(piece: string | Uint8Array): void {
    this.#bytes += Buffer.byteLength(piece);
    // zlib starts afresh when it is given an array without memory.
    if (piece.length > 0) this.#crc = crc32(piece, this.#crc);
  }

  get value(): Checksum {
    return { bytes: this.#bytes, crc32: hexadecimal(this.#crc) };
  }
}

export async function checksumOfFile(path: string): Promise<Checksum> {
  const checksum = new RunningChecksum();
  for await (const piece of createReadStream(path, { highWaterMark: 2 ** 22 })) checksum.add(piece);
  return checksum.value;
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

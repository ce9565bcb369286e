// A ZIP archive in the one form that Marian reads: nothing compressed, and each entry's size in
// front of it. ZIP libraries that take large entries put the size after them instead.
import type { FileHandle } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { sum } from '../common/numbers.js';

export interface ZipEntry {
  name: string;
  chunks: Uint8Array[];
}

const SIGNATURE = { entry: 0x04034b50, listing: 0x02014b50, end: 0x06054b50 };
const VERSION = 20;
const FIRST_OF_1980 = 0x21;

/** Little-endian numbers, each given with its width in bytes. */
function fields(...values: [value: number, bytes: 2 | 4 | 8][]): Buffer {
  return Buffer.concat(
    values.map(([value, bytes]) => {
      const buffer = Buffer.alloc(8);
      buffer.writeBigUInt64LE(BigInt(value));
      return buffer.subarray(0, bytes);
    }),
  );
}

// prettier-ignore
export async function writeZip(file: FileHandle, entries: ZipEntry[]): Promise<void> {
  const listing: Buffer[] = [];
  let offset = 0;
  for (const entry of entries) {
    const name = Buffer.from(entry.name);
    const size = sum(entry.chunks.map((chunk) => chunk.length));
    const checksum = entry.chunks.reduce((value, chunk) => crc32(chunk, value), 0);
    // Version, flags, method, time, date, checksum, both sizes, and the lengths of name and extra.
    const common = fields([VERSION, 2], [0, 2], [0, 2], [0, 2], [FIRST_OF_1980, 2], [checksum, 4],
      [size, 4], [size, 4], [name.length, 2], [0, 2]);
    const header = Buffer.concat([fields([SIGNATURE.entry, 4]), common, name]);
    for (const chunk of [header, ...entry.chunks]) await file.writeFile(chunk);
    // After the common part: comment length, disk, two kinds of attributes, and the entry's place.
    listing.push(fields([SIGNATURE.listing, 4], [VERSION, 2]), common,
      fields([0, 2], [0, 2], [0, 2], [0, 4], [offset, 4]), name);
    offset += header.length + size;
  }
  const directory = Buffer.concat(listing);
  const end = fields([SIGNATURE.end, 4], [0, 2], [0, 2], [entries.length, 2], [entries.length, 2],
    [directory.length, 4], [offset, 4], [0, 2]);
  await file.writeFile(Buffer.concat([directory, end]));
}

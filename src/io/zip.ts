// ZIP archives as Marian uses them: nothing compressed, and read from the front, entry after entry.
// Marian cannot read an entry whose size follows it, which is how ZIP libraries write large ones,
// and they cannot read Marian's files over 4 GB, whose sizes and offsets have wrapped around.
// Deflated entries, as numpy.savez_compressed writes them, are read too.
import type { FileHandle } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { pastLimit } from '../common/limits.js';
import { sum } from '../common/numbers.js';
import { Inflater, MOST_EXPANSION, mostInflatedBytes } from './inflater.js';

interface ZipEntry {
  name: string;
  chunks: Uint8Array[];
}

const SIGNATURE = {
  entry: 0x04034b50,
  listing: 0x02014b50,
  end64: 0x06064b50,
  locator64: 0x07064b50,
  end: 0x06054b50,
};
/** The version of the format that has ZIP64. */
const VERSION = 45;
const FIRST_OF_1980 = 0x21;
/** In a 32-bit field, says that the value is in the ZIP64 extra field. */
const SEE_ZIP64 = 0xffffffff;

const METHOD = { stored: 0, deflated: 8 };
/** The flag of an entry whose sizes and checksum come after it. */
const SIZES_FOLLOW = 8;
const ZIP64_TAG = 1;

/** Where the fields of an entry's header lie. */
const HEADER = {
  flags: 6,
  method: 8,
  checksum: 14,
  packedSize: 18,
  size: 22,
  nameLength: 26,
  extraLength: 28,
  bytes: 30,
};
/** The same for its record in the listing at the end. */
const LISTED = { nameLength: 28, extraLength: 30, commentLength: 32, bytes: 46 };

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

function zip64Extra(...values: number[]): Buffer {
  return fields(
    [ZIP64_TAG, 2],
    [8 * values.length, 2],
    ...values.map((value): [number, 8] => [value, 8]),
  );
}

export function crcOf(chunks: Uint8Array[]): number {
  return chunks.reduce((value, chunk) => crc32(chunk, value), 0);
}

/** An archive, piece by piece. Sizes and offsets from `zip64From` on go into ZIP64 fields. */
// prettier-ignore
export function* formatZip(entries: ZipEntry[], zip64From = SEE_ZIP64): Generator<Uint8Array> {
  const listing: Buffer[] = [];
  let offset = 0;
  for (const entry of entries) {
    const name = Buffer.from(entry.name);
    const size = sum(entry.chunks.map((chunk) => chunk.length));
    const isLarge = Math.max(size, offset) >= zip64From;
    const [shortSize, shortOffset] = isLarge ? [SEE_ZIP64, SEE_ZIP64] : [size, offset];
    const [extra, listedExtra] = isLarge ? [zip64Extra(size, size), zip64Extra(size, size, offset)] : [Buffer.of(), Buffer.of()];
    // Version, flags, method, time, date, checksum, both sizes, and the length of the name.
    const common = fields([VERSION, 2], [0, 2], [0, 2], [0, 2], [FIRST_OF_1980, 2],
      [crcOf(entry.chunks), 4], [shortSize, 4], [shortSize, 4], [name.length, 2]);
    const header = Buffer.concat([fields([SIGNATURE.entry, 4]), common, fields([extra.length, 2]), name, extra]);
    yield* [header, ...entry.chunks];
    // After the common part: lengths of extra and comment, disk, two kinds of attributes, and place.
    listing.push(fields([SIGNATURE.listing, 4], [VERSION, 2]), common,
      fields([listedExtra.length, 2], [0, 2], [0, 2], [0, 2], [0, 4], [shortOffset, 4]), name, listedExtra);
    offset += header.length + size;
  }

  const count = entries.length;
  const length = sum(listing.map((part) => part.length));
  const isLarge = offset >= zip64From;
  if (isLarge) {
    listing.push(fields([SIGNATURE.end64, 4], [44, 8], [VERSION, 2], [VERSION, 2], [0, 4], [0, 4],
      [count, 8], [count, 8], [length, 8], [offset, 8]));
    listing.push(fields([SIGNATURE.locator64, 4], [0, 4], [offset + length, 8], [1, 4]));
  }
  listing.push(fields([SIGNATURE.end, 4], [0, 2], [0, 2], [count, 2], [count, 2], [length, 4],
    [isLarge ? SEE_ZIP64 : offset, 4], [0, 2]));
  yield Buffer.concat(listing);
}

/** An entry's sizes, inflated and in the file. A header's ZIP64 field has both. */
function sizesOf(header: Buffer, extra: Buffer): { size: number; packedSize: number } {
  for (let at = 0; at + 20 <= extra.length; at += 4 + extra.readUInt16LE(at + 2)) {
    if (extra.readUInt16LE(at) !== ZIP64_TAG) continue;
    return {
      size: Number(extra.readBigUInt64LE(at + 4)),
      packedSize: Number(extra.readBigUInt64LE(at + 12)),
    };
  }
  return {
    size: header.readUInt32LE(HEADER.size),
    packedSize: header.readUInt32LE(HEADER.packedSize),
  };
}

/** Reads an archive from the front. The caller must read each entry's contents to their end. */
export class ZipReader {
  private position = 0;
  private readonly names: string[] = [];
  /** The contents of the current entry, if it is deflated. `position` is then past it already. */
  private inflater?: Inflater;
  private inflatedBytes = 0;

  constructor(
    private readonly file: FileHandle,
    private readonly size: number,
  ) {}

  /** The header of the next entry, or nothing after the last. */
  async nextEntry(): Promise<{ name: string; checksum: number } | undefined> {
    this.closeEntry();
    const signature = await this.read(4);
    if (signature.readUInt32LE() === SIGNATURE.listing) {
      this.position -= signature.length;
      await this.checkNames();
      return undefined;
    }
    if (signature.readUInt32LE() !== SIGNATURE.entry) throw new Error('it is not an npz file');
    const header = Buffer.concat([signature, await this.read(HEADER.bytes - signature.length)]);
    const name = String(await this.read(header.readUInt16LE(HEADER.nameLength)));
    const extra = await this.read(header.readUInt16LE(HEADER.extraLength));
    if (header.readUInt16LE(HEADER.method) !== METHOD.stored) this.startInflating(header, extra);
    this.names.push(name);
    return { name, checksum: header.readUInt32LE(HEADER.checksum) };
  }

  private startInflating(header: Buffer, extra: Buffer): void {
    const advice = 'Load it with numpy.load, and save it to a file with numpy.savez';
    if (header.readUInt16LE(HEADER.method) !== METHOD.deflated)
      throw new Error(`it is compressed by another method than deflate. ${advice}`);
    if (header.readUInt16LE(HEADER.flags) & SIZES_FOLLOW)
      throw new Error(`it was compressed as a stream, with no sizes in its headers. ${advice}`);
    const { size, packedSize } = sizesOf(header, extra);
    this.require(packedSize);
    this.inflatedBytes += size;
    const { ratio } = MOST_EXPANSION;
    if (this.inflatedBytes > mostInflatedBytes(this.size))
      throw new Error(`${pastLimit('it expands to', ratio, 'times its size').message}. ${advice}`);
    this.inflater = new Inflater(this.file, this.position, packedSize, size);
    this.position += packedSize;
  }

  /** Stops inflating. Call it before the file is closed. */
  closeEntry(): void {
    this.inflater?.close();
    this.inflater = undefined;
  }

  /** No checksum covers a name, but the listing repeats it. */
  private async checkNames(): Promise<void> {
    for (const name of this.names) {
      const record = await this.read(LISTED.bytes);
      const listed = String(await this.read(record.readUInt16LE(LISTED.nameLength)));
      if (listed !== name) throw new Error(`it is damaged: ${name} is not in its list of contents`);
      this.position += record.readUInt16LE(LISTED.extraLength);
      this.position += record.readUInt16LE(LISTED.commentLength);
    }
  }

  /** Fails unless so many bytes are left. Ask before making room for what a header claims. */
  require(bytes: number): void {
    const left = this.inflater?.bytesLeft ?? this.size - this.position;
    if (!(bytes <= left)) throw new Error('it is cut short');
  }

  async read(bytes: number): Promise<Buffer> {
    const buffer = Buffer.alloc(bytes);
    await this.readInto(buffer);
    return buffer;
  }

  async readInto(chunk: Uint8Array): Promise<void> {
    if (this.inflater) return this.inflater.readInto(chunk);
    for (let filled = 0; filled < chunk.length;) {
      const rest = chunk.subarray(filled);
      const { bytesRead } = await this.file.read(rest, 0, rest.length, this.position);
      if (bytesRead === 0) throw new Error('it is cut short');
      filled += bytesRead;
      this.position += bytesRead;
    }
  }
}

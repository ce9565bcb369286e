import type { FileHandle } from 'node:fs/promises';
import { createGunzip } from 'node:zlib';
import { Inflater, mostInflatedBytes } from './inflater.js';
import { isGzip } from './signatures.js';

/** One call of `read` takes less than 2 GB. */
const CHUNK_BYTES = 2 ** 28;

/** Reads a file from the front, and unpacks it on the way if it is gzipped. */
export class ByteReader {
  private position = 0;

  private constructor(
    private readonly file: FileHandle,
    /** The most that the file can hold. */
    private readonly size: number,
    private readonly inflater?: Inflater,
  ) {}

  static async of(file: FileHandle): Promise<ByteReader> {
    const { size } = await file.stat();
    const { buffer: head } = await file.read(Buffer.alloc(2), 0, 2, 0);
    if (!isGzip(head)) return new ByteReader(file, size);
    const most = mostInflatedBytes(size);
    return new ByteReader(file, most, new Inflater(file, 0, size, most, createGunzip));
  }

  /** Fails unless so many bytes can be left. Ask before making room for what a header claims. */
  require(bytes: number): void {
    if (!(bytes <= this.size - this.position)) throw new Error('it is cut short');
  }

  async read(bytes: number): Promise<Buffer> {
    this.require(bytes);
    const buffer = Buffer.alloc(bytes);
    await this.readInto(buffer);
    return buffer;
  }

  async readInto({ buffer, byteOffset, byteLength }: ArrayBufferView): Promise<void> {
    for (let filled = 0; filled < byteLength;) {
      const length = Math.min(CHUNK_BYTES, byteLength - filled);
      const count = await this.readSome(new Uint8Array(buffer, byteOffset + filled, length));
      if (count === 0) throw new Error('it is cut short');
      filled += count;
      this.position += count;
    }
  }

  /** Fails if bytes are left, or if gzip's checksum, which comes last, is wrong. */
  async requireEnd(): Promise<void> {
    const isAtEnd = (await this.inflater?.isAtEnd()) ?? this.position === this.size;
    if (!isAtEnd) throw new Error('it is damaged: it is longer than its header says');
  }

  /** Call it before the file is closed. */
  close(): void {
    this.inflater?.close();
  }

  private async readSome(chunk: Uint8Array): Promise<number> {
    if (!this.inflater)
      return (await this.file.read(chunk, 0, chunk.length, this.position)).bytesRead;
    await this.inflater.readInto(chunk);
    return chunk.length;
  }
}

import type { FileHandle } from 'node:fs/promises';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createInflateRaw, type ZlibOptions } from 'node:zlib';
import { inContext } from '../common/errors.js';

const CHUNK_BYTES = 2 ** 18;

/** Weights hardly shrink, but a small file of deflated zeros could fill the memory. */
export const MOST_EXPANSION = { ratio: 100, anyFileBytes: 2 ** 26 };

export function mostInflatedBytes(fileBytes: number): number {
  return Math.max(MOST_EXPANSION.anyFileBytes, MOST_EXPANSION.ratio * fileBytes);
}

/** The file's own stream would close the file when it is stopped. */
async function* chunksOf(file: FileHandle, start: number, end: number): AsyncGenerator<Buffer> {
  for (let at = start; at < end;) {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - at));
    const { bytesRead } = await file.read(buffer, 0, buffer.length, at);
    if (bytesRead === 0) return;
    at += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Reads a deflated stretch of a file. It inflates only a little more than has been asked for. */
export class Inflater {
  private readonly stream: Readable;
  private readonly chunks: AsyncIterator<Buffer>;
  private unread: Buffer = Buffer.alloc(0);

  constructor(
    file: FileHandle,
    start: number,
    packedBytes: number,
    /** Of what the stretch is said to hold. */
    public bytesLeft: number,
    createStream: (options: ZlibOptions) => Transform = createInflateRaw,
  ) {
    const inflate = createStream({ chunkSize: CHUNK_BYTES });
    // A failure reaches the reader as a failure of the last stream.
    this.stream = pipeline(chunksOf(file, start, start + packedBytes), inflate, () => {});
    this.chunks = this.stream[Symbol.asyncIterator]();
  }

  async readInto(target: Uint8Array): Promise<void> {
    this.bytesLeft -= target.length;
    for (let filled = 0; filled < target.length;) {
      if (this.unread.length === 0) this.unread = await this.nextChunk();
      const count = this.unread.copy(target, filled);
      this.unread = this.unread.subarray(count);
      filled += count;
    }
  }

  async isAtEnd(): Promise<boolean> {
    return this.unread.length === 0 && (await this.next()).done === true;
  }

  close(): void {
    this.stream.destroy();
  }

  private async nextChunk(): Promise<Buffer> {
    const { done, value } = await this.next();
    if (done) throw new Error('it is cut short');
    return value;
  }

  private next(): Promise<IteratorResult<Buffer>> {
    return this.chunks.next().catch((error: unknown) => {
      throw inContext('it is damaged', error);
    });
  }
}

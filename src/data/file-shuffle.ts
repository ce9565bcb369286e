// Shuffles more than fits in memory. Each pair goes to the bucket that holds its place in the
// epoch's order, and the buckets are then read back one at a time.
import { TemporaryFile } from '../io/temporary-file.js';
import { emptyText, type PairText } from './pair-text.js';
import { permutation } from './permutation.js';
import type { CorpusStats, Chunk } from './scan.js';

/** A bucket is written to the file in pages of up to this size. */
const PAGE_BYTES = 2 ** 16;
const PAIRS_AT_ONCE = 1024;

/** The byte offsets in a pair's record. Its text is its line of each file. */
const RECORD = { line: 0, slot: 8, textBytes: 12, text: 16 };

interface Bucket {
  /** The page being filled. */
  page: Buffer;
  used: number;
  /** Where its earlier pages are in the file. */
  offsets: number[];
  lengths: number[];
}

function textBytesAt(records: Buffer, start: number): number {
  return records.readUInt32LE(start + RECORD.textBytes);
}

/** The pairs whose records begin at `starts`. */
function textAt(records: Buffer, starts: Uint32Array): PairText {
  let bytes = 0;
  for (const start of starts) bytes += textBytesAt(records, start);
  const text = emptyText(starts.length, bytes);
  for (let i = 0; i < starts.length; i++) {
    const from = starts[i] + RECORD.text;
    const length = textBytesAt(records, starts[i]);
    records.copy(text.bytes, text.starts[i], from, from + length);
    text.starts[i + 1] = text.starts[i] + length;
    text.lines[i] = records.readDoubleLE(starts[i] + RECORD.line);
  }
  return text;
}

export class FileShuffle {
  private readonly file: TemporaryFile;
  private readonly placeOf: (pair: number) => number;
  private readonly bucketPairs: number;
  private readonly buckets: Bucket[];
  private readonly places: number;

  /** Pairs that come before `order.offset`, or from `order.end` on, are left out. */
  constructor(
    private readonly stats: CorpusStats,
    private readonly order: { key: number; offset: number; end?: number },
    tempdir?: string,
  ) {
    this.places = (order.end ?? stats.pairs) - order.offset;
    this.file = new TemporaryFile(tempdir);
    this.placeOf = permutation(stats.pairs, order.key);
    // With this many, one bucket is as large as a page of each, so memory grows as the root of the size.
    const count = Math.sqrt((stats.bytes + stats.pairs * RECORD.text) / PAGE_BYTES);
    this.bucketPairs = Math.ceil(stats.pairs / Math.ceil(count));
    this.buckets = Array.from({ length: Math.ceil(this.places / this.bucketPairs) }, () => ({
      page: Buffer.allocUnsafe(PAGE_BYTES),
      used: 0,
      offsets: [],
      lengths: [],
    }));
  }

  add({ blocks, firstLine, firstPair, pairs }: Chunk): void {
    // A corpus that has grown has more pairs than places. Its stats will tell.
    const count = Math.min(pairs.length, this.stats.pairs - firstPair);
    for (let i = 0; i < count; i++) {
      const place = this.placeOf(firstPair + i) - this.order.offset;
      if (place < 0 || place >= this.places) continue;
      const index = pairs[i];
      let textBytes = 0;
      for (const { bounds } of blocks) textBytes += bounds[index + 1] - bounds[index];
      const bucket = this.buckets[Math.floor(place / this.bucketPairs)];
      this.makeRoom(bucket, RECORD.text + textBytes);
      const { page, used } = bucket;
      page.writeDoubleLE(firstLine + index, used + RECORD.line);
      page.writeUInt32LE(place % this.bucketPairs, used + RECORD.slot);
      page.writeUInt32LE(textBytes, used + RECORD.textBytes);
      bucket.used += RECORD.text;
      for (const { bytes, bounds } of blocks)
        bucket.used += bytes.copy(page, bucket.used, bounds[index], bounds[index + 1]);
    }
  }

  /** In the epoch's order, once the whole corpus has been added. */
  async *pairs(): AsyncGenerator<PairText> {
    const sizes = this.buckets.map(({ lengths, used }) => lengths.reduce((a, b) => a + b, used));
    const records = Buffer.allocUnsafe(Math.max(0, ...sizes));
    const starts = new Uint32Array(this.bucketPairs);
    for (const size of sizes) {
      await this.load(this.buckets.shift()!, records);
      let count = 0;
      for (let start = 0; start < size; start += RECORD.text + textBytesAt(records, start), count++)
        starts[records.readUInt32LE(start + RECORD.slot)] = start;
      for (let first = 0; first < count; first += PAIRS_AT_ONCE)
        yield textAt(records, starts.subarray(first, Math.min(count, first + PAIRS_AT_ONCE)));
    }
  }

  close(): void {
    this.file.close();
  }

  private makeRoom(bucket: Bucket, bytes: number): void {
    if (bucket.used + bytes <= bucket.page.length) return;
    bucket.offsets.push(this.file.size);
    bucket.lengths.push(bucket.used);
    this.file.append(bucket.page.subarray(0, bucket.used));
    bucket.used = 0;
    // A pair that is longer than a page gets one of its own.
    const size = Math.max(bytes, PAGE_BYTES);
    if (size !== bucket.page.length) bucket.page = Buffer.allocUnsafe(size);
  }

  private async load({ page, used, offsets, lengths }: Bucket, target: Buffer): Promise<void> {
    let end = page.copy(target, 0, 0, used);
    for (const [i, offset] of offsets.entries()) {
      await this.file.read(target.subarray(end, end + lengths[i]), offset);
      end += lengths[i];
    }
  }
}

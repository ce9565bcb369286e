// Pairs as they are in the files: not yet encoded, and not yet strings.
import { sum } from '../common/numbers.js';
import { splitLines } from '../io/line-block.js';
import { type CorpusFiles, type Row, rowOf } from './rows.js';
import type { Chunk } from './scan.js';
import { SPARE_BYTES } from './word-table.js';

export interface PairText {
  /** For each pair in turn, its line of each file with the line feed. */
  bytes: Uint8Array;
  /** Pair i lies from `starts[i]` to `starts[i + 1]`. */
  starts: Float64Array;
  /** Counted from 0. */
  lines: Float64Array;
}

/** Unlike a small Buffer, its bytes share no memory with others, so they can be moved to a thread. */
export function emptyText(pairs: number, bytes: number): PairText {
  return {
    bytes: new Uint8Array(Buffer.allocUnsafeSlow(bytes + SPARE_BYTES).buffer),
    starts: new Float64Array(pairs + 1),
    lines: new Float64Array(pairs),
  };
}

/** Posting makes a plain array of a Buffer. This is the same memory with a Buffer's methods. */
export function bufferOf({ bytes }: PairText): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** The pairs of a chunk, from one of them on. */
export function textOf({ blocks, firstLine, pairs }: Chunk, first = 0): PairText {
  const text = emptyText(pairs.length - first, sum(blocks.map((each) => each.contents().length)));
  let end = 0;
  for (let i = 0; i < text.lines.length; i++) {
    const index = pairs[first + i];
    for (const { bytes, bounds } of blocks)
      end += bytes.copy(text.bytes, end, bounds[index], bounds[index + 1]);
    text.starts[i + 1] = end;
    text.lines[i] = firstLine + index;
  }
  return text;
}

/** A view of the pairs from `first` up to `end`, or to the last. */
export function partOf({ bytes, starts, lines }: PairText, first: number, end: number): PairText {
  return { bytes, starts: starts.subarray(first, end + 1), lines: lines.subarray(first, end) };
}

export function joined(parts: PairText[]): PairText {
  const contents = parts.map(({ bytes, starts }) => bytes.subarray(starts[0], starts.at(-1)));
  const text = emptyText(
    sum(parts.map(({ lines }) => lines.length)),
    sum(contents.map(({ length }) => length)),
  );
  let count = 0;
  for (const [p, { starts, lines }] of parts.entries()) {
    const shift = text.starts[count] - starts[0];
    text.bytes.set(contents[p], text.starts[count]);
    text.lines.set(lines, count);
    for (let i = 1; i <= lines.length; i++) text.starts[++count] = starts[i] + shift;
  }
  return text;
}

export function rowAt(files: CorpusFiles, text: PairText, pair: number): Row {
  const lines = bufferOf(text).toString('utf8', text.starts[pair], text.starts[pair + 1]);
  return rowOf(files, splitLines(lines), text.lines[pair]);
}

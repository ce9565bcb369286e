// A pass over a corpus's bytes. It makes no strings, which would take several times as long.
import { crc32 } from 'node:zlib';
import type { LineBlock } from '../io/line-block.js';
import { readParallelBlocks, type TextSource } from '../io/lines.js';
import { type CorpusFiles, rowOf } from './rows.js';
import { sourceKey } from './source-key.js';

const [TAB, CARRIAGE_RETURN, SPACE] = Buffer.from('\t\r ');

/** What tells one corpus from another. */
export interface CorpusStats {
  lines: number;
  /** Lines with no blank side that are not held out. Only these have a place in an epoch's order. */
  pairs: number;
  bytes: number;
  checksum: number;
}

/** The same lines of each file. */
export interface Chunk {
  blocks: LineBlock[];
  firstLine: number;
  /** The pairs of the corpus that come earlier. */
  firstPair: number;
  /** The lines of the blocks that have no blank side and are not held out. */
  pairs: number[];
}

function isBlank(bytes: Buffer, start: number, end: number): boolean {
  while (start < end && bytes[start] === SPACE) start++;
  return start === end;
}

/** Where a line's text ends. */
function endOf({ bytes, bounds }: LineBlock, index: number): number {
  const end = bounds[index + 1] - 1;
  return end > bounds[index] && bytes[end - 1] === CARRIAGE_RETURN ? end - 1 : end;
}

function isPairInFiles({ columns }: CorpusFiles, blocks: LineBlock[], index: number): boolean {
  for (let i = 0; i < blocks.length; i++) {
    const { bytes, bounds } = blocks[i];
    if (columns[i] === 'sequence' && isBlank(bytes, bounds[index], endOf(blocks[i], index)))
      return false;
  }
  return true;
}

function isPairInFields(
  files: CorpusFiles,
  block: LineBlock,
  index: number,
  line: number,
): boolean {
  const { bytes, bounds } = block;
  const end = endOf(block, index);
  let fields = 0;
  let isPair = true;
  for (let start = bounds[index]; start <= end; fields++) {
    const tab = bytes.indexOf(TAB, start);
    const fieldEnd = tab < 0 || tab > end ? end : tab;
    if (files.columns[fields] === 'sequence' && isBlank(bytes, start, fieldEnd)) isPair = false;
    start = fieldEnd + 1;
  }
  if (fields === files.columns.length) return isPair;
  // This fails, unless the whole line is blank.
  rowOf(files, block.slice(index, index + 1).lines(), line);
  return false;
}

/** One reading. It finds every fault but those of alignments and weights. */
export class Scan {
  /** Of what has been read so far. */
  readonly stats: CorpusStats = { lines: 0, pairs: 0, bytes: 0, checksum: 0 };
  /** The pairs so far whose source is held out. */
  heldOut = 0;

  constructor(
    private readonly files: CorpusFiles,
    private readonly sources: TextSource[],
    private readonly signal?: AbortSignal,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Chunk> {
    const { stats } = this;
    // One for each file, so that they do not depend on where the reads happen to end.
    const checksums = new Uint32Array(this.sources.length);
    for await (const blocks of readParallelBlocks(this.sources, this.signal)) {
      const pairs = this.withoutHeldOut(this.pairsIn(blocks), blocks[0]);
      const chunk = { blocks, firstLine: stats.lines, firstPair: stats.pairs, pairs };
      for (const [i, block] of blocks.entries()) {
        const contents = block.contents();
        checksums[i] = crc32(contents, checksums[i]);
        stats.bytes += contents.length;
      }
      stats.checksum = crc32(checksums.join());
      stats.lines += blocks[0].count;
      stats.pairs += pairs.length;
      yield chunk;
    }
  }

  /** `block` is that of the first file. Only this needs strings. */
  private withoutHeldOut(pairs: number[], block: LineBlock): number[] {
    const { paths, columns, heldOut } = this.files;
    if (!heldOut) return pairs;
    const lines = block.lines();
    const field = columns.indexOf('sequence');
    const sourceOf = (line: string): string =>
      paths.length < columns.length ? line.split('\t')[field] : line;
    const kept = pairs.filter((index) => !heldOut.has(sourceKey(sourceOf(lines[index]))));
    this.heldOut += pairs.length - kept.length;
    return kept;
  }

  private pairsIn(blocks: LineBlock[]): number[] {
    const { files, stats } = this;
    const isTsv = files.paths.length < files.columns.length;
    const pairs = [];
    for (let i = 0; i < blocks[0].count; i++) {
      const isPair = isTsv
        ? isPairInFields(files, blocks[0], i, stats.lines + i)
        : isPairInFiles(files, blocks, i);
      if (isPair) pairs.push(i);
    }
    return pairs;
  }
}

import { isUtf8 } from 'node:buffer';
import { addAbortSignal, type Readable } from 'node:stream';
import { inContext } from '../common/errors.js';
import { LineBlock, sideBySide } from './line-block.js';
import { readHead, textFile, type TextSource } from './text-file.js';

export { isReadOnce, isStandardInput, textFile, type TextSource } from './text-file.js';

/** A line feed is not counted. */
export const LONGEST_LINE_BYTES = 2 ** 20;
export const TOO_LONG = 'longer than the limit of 1 MiB. Split it into sentences';

const BYTE_ORDER_MARK = Buffer.from('\uFEFF');
const [LINE_FEED, CARRIAGE_RETURN] = Buffer.from('\n\r');

/** For each line that is too long or not UTF-8, by its index, an error that names it. */
function faultsIn(block: LineBlock, name: string, linesBefore: number): Map<number, Error> {
  const faults = new Map<number, Error>();
  const contents = block.contents();
  if (contents.length <= LONGEST_LINE_BYTES && isUtf8(contents)) return faults;
  for (let i = 0; i < block.count; i++) {
    const line = block.bytes.subarray(block.bounds[i], block.bounds[i + 1] - 1);
    if (line.length <= LONGEST_LINE_BYTES && isUtf8(line)) continue;
    const cause =
      line.length > LONGEST_LINE_BYTES
        ? TOO_LONG
        : 'the text is not UTF-8. Convert it, for example with iconv';
    faults.set(i, new Error(`${name}, line ${linesBefore + i + 1}: ${cause}`));
  }
  return faults;
}

/**
 * The same text with line feeds, if it has none as far as its first line could reach and so ends its
 * lines with carriage returns. In any other text only a line feed ends a line, as for `wc -l`, so that
 * a stray carriage return cannot shift one side of a corpus against the other.
 */
async function* withLineFeeds(stream: Readable): AsyncGenerator<Buffer> {
  const { head, all } = await readHead(stream, LONGEST_LINE_BYTES + 1);
  if (head.includes(LINE_FEED) || !head.includes(CARRIAGE_RETURN)) return yield* all;
  for await (const chunk of all) {
    if (chunk.includes(LINE_FEED)) {
      throw new Error(
        'it has line feeds only after 1 MiB of carriage returns, so its lines are unclear. ' +
          String.raw`If both end lines, convert it with tr '\r' '\n'`,
      );
    }
    yield Buffer.from(chunk.toString('latin1').replaceAll('\r', '\n'), 'latin1');
  }
}

/** No block is empty. A line is given as soon as it is past the limit, and the rest of it is dropped. */
async function* blocksOf(
  stream: Readable,
  name: string,
  signal?: AbortSignal,
): AsyncGenerator<LineBlock> {
  const chunks = withLineFeeds(stream);
  let unfinished: Buffer = Buffer.alloc(0);
  let linesRead = 0;
  let isDropping = false;
  for (let hasEnded = false; !hasEnded;) {
    const { done, value } = await chunks.next().catch((error: unknown) => {
      signal?.throwIfAborted();
      throw inContext(`Cannot read ${name} from line ${linesRead + 1} on`, error);
    });
    hasEnded = done === true;
    let bytes = Buffer.concat([unfinished, hasEnded ? Buffer.of(LINE_FEED) : value]);
    if (isDropping) {
      if (!bytes.includes(LINE_FEED)) continue;
      bytes = bytes.subarray(bytes.indexOf(LINE_FEED) + 1);
    }
    if (linesRead === 0 && BYTE_ORDER_MARK.equals(bytes.subarray(0, BYTE_ORDER_MARK.length)))
      bytes = bytes.subarray(BYTE_ORDER_MARK.length);
    if (hasEnded && bytes.length === 1) return;
    isDropping = bytes.length - (bytes.lastIndexOf(LINE_FEED) + 1) > LONGEST_LINE_BYTES;
    if (isDropping) bytes = Buffer.concat([bytes, Buffer.of(LINE_FEED)]);
    const block = LineBlock.of(bytes);
    unfinished = bytes.subarray(block.bounds.at(-1));
    linesRead += block.count;
    if (block.count > 0) yield block;
  }
}

/** The same lines of each source, as they become available. Fails when one ends before another. */
async function* readUncheckedBlocks(
  sources: TextSource[],
  signal?: AbortSignal,
): AsyncGenerator<{ blocks: LineBlock[]; faults: Map<number, Error>[] }> {
  const streams: Readable[] = [];
  try {
    // All are opened before any is read, since one program may be writing several pipes.
    for (const source of sources) {
      // A stream that fails before its turn tells its reader then.
      const stream = source.open().on('error', () => {});
      streams.push(signal ? addAbortSignal(signal, stream) : stream);
    }
    const readers = streams.map((stream, i) => blocksOf(stream, sources[i].name, signal));
    const none = LineBlock.of(Buffer.alloc(0));
    let waiting = sources.map(() => none);
    let linesRead = 0;
    for (;;) {
      for (const [i, reader] of readers.entries()) {
        if (waiting[i].count === 0) waiting[i] = (await reader.next()).value ?? none;
      }
      const count = Math.min(...waiting.map((block) => block.count));
      if (count === 0) break;
      const blocks = waiting.map((block) => block.slice(0, count));
      yield {
        blocks,
        faults: blocks.map((block, i) => faultsIn(block, sources[i].name, linesRead)),
      };
      waiting = waiting.map((block) => block.slice(count));
      linesRead += count;
    }
    const longer = sources.find((_, i) => waiting[i].count > 0);
    if (!longer) return;
    const shorter = sources.find((_, i) => waiting[i].count === 0)!;
    throw new Error(
      `Parallel files must have the same number of lines, ` +
        `but ${shorter.name} ends after ${linesRead} and ${longer.name} has more`,
    );
  } finally {
    for (const stream of streams) stream.destroy();
  }
}

/** The same lines of each source. Fails at the first that is too long or not UTF-8. */
export async function* readParallelBlocks(
  sources: TextSource[],
  signal?: AbortSignal,
): AsyncGenerator<LineBlock[]> {
  for await (const { blocks, faults } of readUncheckedBlocks(sources, signal)) {
    for (const [fault] of faults.map((found) => found.values())) if (fault) throw fault;
    yield blocks;
  }
}

/** Line i of each file together, in groups, or the error for one that is too long or not UTF-8. */
export async function* readLinesOrFaults(
  sources: TextSource[],
): AsyncGenerator<(string[] | Error)[]> {
  for await (const { blocks, faults } of readUncheckedBlocks(sources)) {
    yield sideBySide(blocks).map(
      (lines, row) => faults.find((found) => found.has(row))?.get(row) ?? lines,
    );
  }
}

/** The lines of a file, in groups as they become available. */
export async function* readLineGroups(path: string): AsyncGenerator<string[]> {
  for await (const [block] of readParallelBlocks([textFile(path)])) yield block.lines();
}

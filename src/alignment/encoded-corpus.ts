// A corpus as ids in a temporary file, so that it is cut into tokens once and may come from a pipe.
import { LIMITS } from '../common/limits.js';
import { type CorpusFiles, readRows } from '../data/rows.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { TemporaryFile } from '../io/temporary-file.js';
import type { SentencePair } from './aligner.js';

/** The ids that are written and read at a time. */
const BLOCK_IDS = 2 ** 18;

export class EncodedCorpus {
  lines = 0;
  /** Lines that cannot be aligned, for either reason. */
  empty = 0;
  tooLong = 0;
  /** For source and target, the tokens of the other lines, and how many of those are unknown. */
  readonly tokens = [0, 0];
  readonly unknown = [0, 0];
  /** Blocks of lines. Each line is its two lengths and then its ids, and one that cannot be aligned has none. */
  private readonly file: TemporaryFile;
  private readonly blockBytes: number[] = [];

  constructor(tempdir: string) {
    this.file = new TemporaryFile(tempdir);
  }

  async append(files: CorpusFiles, vocabularies: Vocabulary[]): Promise<void> {
    let block: number[] = [];
    for await (const rows of readRows(files)) {
      for (const { texts } of rows) {
        const [source, target] = this.usable(
          texts.map((text, side) => vocabularies[side].encode(text).slice(0, -1)),
        );
        for (const [side, ids] of [source, target].entries()) {
          this.tokens[side] += ids.length;
          for (const id of ids) if (id === vocabularies[side].unknown) this.unknown[side]++;
        }
        block.push(source.length, target.length, ...source, ...target);
        if (block.length < BLOCK_IDS) continue;
        this.write(block);
        block = [];
      }
    }
    if (block.length > 0) this.write(block);
  }

  /** Every line in order, in groups. A line that cannot be aligned is `undefined`. */
  async *read(): AsyncGenerator<(SentencePair | undefined)[]> {
    let offset = 0;
    for (const bytes of this.blockBytes) {
      const ids = new Int32Array(bytes / Int32Array.BYTES_PER_ELEMENT);
      await this.file.read(Buffer.from(ids.buffer), offset);
      offset += bytes;
      const pairs: (SentencePair | undefined)[] = [];
      for (let at = 0; at < ids.length;) {
        const middle = at + 2 + ids[at];
        const end = middle + ids[at + 1];
        pairs.push(
          ids[at] > 0 ? [ids.subarray(at + 2, middle), ids.subarray(middle, end)] : undefined,
        );
        at = end;
      }
      yield pairs;
    }
  }

  close(): void {
    this.file.close();
  }

  private usable(sides: number[][]): number[][] {
    this.lines++;
    if (sides.some(({ length }) => length === 0)) this.empty++;
    else if (sides.some(({ length }) => length > LIMITS.alignedTokens)) this.tooLong++;
    else return sides;
    return [[], []];
  }

  private write(block: number[]): void {
    const { buffer } = Int32Array.from(block);
    this.file.append(Buffer.from(buffer));
    this.blockBytes.push(buffer.byteLength);
  }
}

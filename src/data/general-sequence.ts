// A general corpus as an endless sequence: one shuffle of its pairs after another.
import { deriveSeed } from '../common/random.js';
import { CorpusChanged, type CorpusReader } from './corpus-reader.js';
import { joined, type PairText, partOf } from './pair-text.js';

/** One reading of the files sets aside at least so many pairs, which serves many epochs of a small corpus. */
const FEWEST_AHEAD = 100_000;

/** A stretch of the sequence that a seed names. */
interface Stretch {
  seed: number;
  first: number;
  end: number;
}

interface Cursor {
  seed: number;
  /** The place of the first pair of `rest`, or else of the next text. */
  place: number;
  rest?: PairText;
  texts: AsyncGenerator<PairText, never>;
  ending: AbortController;
}

/** A pair depends on its place alone. Stretches that follow one another share a reading of the files. */
export class GeneralSequence {
  private cursor?: Cursor;

  /** `reader` has confirmed that its corpus has `size` pairs, and does not hold them. */
  constructor(
    private readonly reader: CorpusReader,
    private readonly size: number,
    private readonly pairsPerEpoch: number,
  ) {}

  /** Calls must not overlap. */
  async take({ seed, first, end }: Stretch, signal: AbortSignal): Promise<PairText> {
    if (this.cursor?.seed !== seed || this.cursor.place !== first) await this.close();
    signal.throwIfAborted();
    const cursor = (this.cursor ??= this.cursorAt(seed, first));
    const abort = (): void => cursor.ending.abort();
    signal.addEventListener('abort', abort);
    try {
      const parts: PairText[] = [];
      while (cursor.place < end) {
        const text = cursor.rest ?? (await cursor.texts.next()).value;
        const count = Math.min(text.lines.length, end - cursor.place);
        parts.push(partOf(text, 0, count));
        cursor.rest = count < text.lines.length ? partOf(text, count, Infinity) : undefined;
        cursor.place += count;
      }
      return joined(parts);
    } catch (error) {
      await this.close();
      // Part of the epoch may be trained, so it cannot start afresh as it does for the own corpus.
      if (!(error instanceof CorpusChanged)) throw error;
      throw new Error('The general-sets have changed during training. Run again to go on', {
        cause: error,
      });
    } finally {
      signal.removeEventListener('abort', abort);
      if (signal.aborted) await this.close();
    }
  }

  async close(): Promise<void> {
    const { cursor } = this;
    this.cursor = undefined;
    await cursor?.texts.return(undefined as never);
  }

  private cursorAt(seed: number, place: number): Cursor {
    const ending = new AbortController();
    return { seed, place, texts: this.textsFrom(seed, place, ending.signal), ending };
  }

  private async *textsFrom(
    seed: number,
    place: number,
    signal: AbortSignal,
  ): AsyncGenerator<PairText, never> {
    const { size } = this;
    for (;;) {
      const key = deriveSeed(seed, 'general', Math.floor(place / size));
      const offset = place % size;
      const end = Math.min(size, offset + Math.max(FEWEST_AHEAD, this.pairsPerEpoch));
      yield* this.reader.texts({ key, offset, end }, signal);
      place += end - offset;
    }
  }
}

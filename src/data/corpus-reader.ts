// A corpus's pairs in an epoch's order, which is the same whether they come from memory or from files.
import type { Readable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { LineLogger } from '../common/logger.js';
import { withCommas } from '../common/numbers.js';
import { isReadOnce, type TextSource } from '../io/lines.js';
import { TemporaryFile } from '../io/temporary-file.js';
import { type DropCounts, Drops } from './drops.js';
import { encodePairs } from './encode-pairs.js';
import type { Encoding } from './examples.js';
import { FileShuffle } from './file-shuffle.js';
import { HeldCorpus } from './held-corpus.js';
import type { CorpusOptions } from './options.js';
import { gather, longestSides, type PackedExamples } from './packed-examples.js';
import { joined, type PairText, partOf, textOf } from './pair-text.js';
import type { CorpusPosition } from './position.js';
import { sourcesOf } from './rows.js';
import { type CorpusStats, Scan } from './scan.js';
import { UnknownWords } from './unknown-words.js';

/** A corpus is held in memory up to this size, for which each pair counts as its text and an overhead. */
const HELD_BYTES = 32 * 2 ** 20;
const OVERHEAD_BYTES = 100;
const CHUNK_BYTES = 2 ** 18;
/** Of a corpus that is encoded as it is trained on, so many pairs tell the share of unknown words. */
const SAMPLE_PAIRS = 1000;
const SAMPLED_AT_ONCE = 128;

/** Some places of an order. Only a shuffled order can have an `end` before the corpus's. */
type Places = Pick<CorpusPosition, 'key' | 'offset'> & { end?: number };

export interface ReadingOrder extends Pick<CorpusPosition, 'key' | 'offset'> {
  /** These two choose the sample of general data. */
  seed: number;
  epoch: number;
  /** The pairs of a maxi-batch. As in Marian, a pair that is too long still takes its place in one. */
  size: number;
  /** Those of the first, which a run with other options may have begun. */
  firstSize: number;
}

export interface MaxiBatchPairs {
  pairs: PairText | PackedExamples;
  /** The pairs of general data that follow them. */
  general?: PairText;
  /** The place of its first pair in the epoch's order. */
  offset: number;
  /** The last may be empty. */
  isLast: boolean;
}

export interface CorpusState {
  stats: CorpusStats;
  isHeld: boolean;
}

/** What one reading has counted of the pairs that it encoded. */
interface Tally {
  drops: Drops;
  words: UnknownWords;
}

/** The files are not those that the stats describe. No pair of the pass has been given out. */
export class CorpusChanged extends Error {}

export class CorpusReader {
  /** Standard input has none until it has been read to its end. */
  private stats?: CorpusStats;
  /** Whether the last whole reading agreed with the stats. */
  private areStatsConfirmed = false;
  private sources: TextSource[];
  private readonly copies: TemporaryFile[] = [];
  private readonly heldBytes: number;
  private held?: HeldCorpus;
  /** The latest pass over the files, with a tally of its first pairs. */
  private pass?: Tally & { scan: Scan };
  private areDropsReported = false;
  private areWordsReported = false;

  constructor(
    private readonly encoding: Encoding,
    private readonly options: CorpusOptions & { vocabs?: string[] },
    private readonly logger: LineLogger,
    standardInput: Readable,
    heldBytes = HELD_BYTES,
  ) {
    this.sources = sourcesOf(encoding.files, CHUNK_BYTES, standardInput);
    this.heldBytes = options['shuffle-in-ram'] ? Infinity : heldBytes;
  }

  /** Large files with stats from an earlier run are not read now: their first pass confirms them. */
  async open(known: CorpusStats | undefined, signal: AbortSignal): Promise<CorpusState> {
    const isLarge = known && !this.fitsInMemory(known);
    if (!isLarge || this.encoding.files.paths.some(isReadOnce)) return this.confirm(signal);
    this.stats = known;
    return { stats: known, isHeld: false };
  }

  async confirm(signal: AbortSignal): Promise<CorpusState> {
    if (!this.areStatsConfirmed) await this.check(signal);
    return { stats: this.stats!, isHeld: this.held !== undefined };
  }

  /** The pairs from `order.offset` on. */
  async *maxiBatches(order: ReadingOrder, signal: AbortSignal): AsyncGenerator<MaxiBatchPairs> {
    let { offset } = order;
    let end = offset + order.firstSize;
    if (this.held) {
      const between = this.held.inOrder(order.key);
      for (; end < this.held.size; end += order.size) {
        yield { pairs: between(offset, end), offset, isLast: false };
        offset = end;
      }
      return yield { pairs: between(offset, end), offset, isLast: true };
    }
    const parts: PairText[] = [];
    let place = offset;
    for await (const text of this.texts(order, signal)) {
      for (let first = 0; first < text.lines.length;) {
        const part = partOf(text, first, first + end - place);
        parts.push(part);
        first += part.lines.length;
        place += part.lines.length;
        if (place < end) continue;
        yield { pairs: joined(parts.splice(0)), offset, isLast: false };
        offset = end;
        end += order.size;
      }
    }
    yield { pairs: joined(parts.splice(0)), offset, isLast: true };
  }

  /** Once for a corpus, with the counts of a whole pass. */
  reportDrops(counts: DropCounts): void {
    if (this.areDropsReported || !this.pass) return;
    const { drops, scan } = this.pass;
    drops.counts = counts;
    drops.report(scan.stats.lines - scan.heldOut, this.logger);
    this.areDropsReported = true;
  }

  /** A run may end before its first pass does, or before it has a whole sample. */
  reportSoFar(counts: DropCounts): void {
    if (!this.pass) return;
    const { drops } = this.pass;
    if (counts.kept > drops.counts.kept) drops.counts = counts;
    this.reportWords(this.pass);
    if (!this.areDropsReported) drops.reportCuts(this.logger);
    this.pass = undefined;
  }

  close(): void {
    for (const copy of this.copies.splice(0)) copy.close();
  }

  /** Reads and checks everything. It keeps a small corpus, and copies what cannot be read again. */
  private async check(signal: AbortSignal): Promise<void> {
    const { files } = this.encoding;
    const isAnnotated = files.columns.some((column) => column !== 'sequence');
    const copies = this.makeCopies();
    const tally = this.newTally();
    const scan = new Scan(files, this.sources, signal);
    let held: PackedExamples[] | undefined = [];
    for await (const chunk of scan) {
      for (const [i, copy] of copies.entries()) copy?.append(chunk.blocks[i].contents());
      if (!this.fitsInMemory(scan.stats)) held = undefined;
      // Encoding is slow, and only an annotation can turn out faulty by it.
      if (!held && !isAnnotated) continue;
      const examples = this.count(textOf(chunk), tally);
      // The copy has no room to spare.
      held?.push(gather([examples], Int32Array.from(examples.lines.keys())));
    }
    this.sources = this.sources.map((source, i) => {
      const copy = copies[i];
      return copy ? { name: source.name, open: () => copy.stream() } : source;
    });
    const { lines, pairs } = scan.stats;
    this.stats = scan.stats;
    this.held = held && new HeldCorpus(held);
    this.areStatsConfirmed = true;
    this.areDropsReported = held !== undefined || isAnnotated || pairs === 0;
    if (scan.heldOut > 0)
      this.logger.info(
        `[data] Left out ${withCommas(scan.heldOut)} pairs whose source is held out`,
      );
    if (this.areDropsReported) tally.drops.report(lines - scan.heldOut, this.logger);
    else
      this.logger.info(`[data] Checked ${withCommas(lines)} lines, which are not held in memory`);
    this.areWordsReported = false;
    if (tally.words.sentences >= Math.min(pairs, SAMPLE_PAIRS)) this.reportWords(tally);
  }

  /** The first pairs are encoded here too, for the log. */
  async *texts(order: Places, signal: AbortSignal): AsyncGenerator<PairText> {
    const { files } = this.encoding;
    const { key, offset, end } = order;
    const scan = new Scan(files, this.sources, signal);
    if (key === undefined && this.stats && !this.areStatsConfirmed)
      await this.confirmStats(new Scan(files, this.sources, signal));
    const pass = { ...this.newTally(), scan };
    this.pass = pass;
    const texts =
      key === undefined ? this.unshuffled(scan, offset) : this.shuffled(scan, { key, offset, end });
    for await (const text of texts) {
      const count = text.lines.length;
      let first = 0;
      for (; first < count && !this.areWordsReported; first += SAMPLED_AT_ONCE) {
        const sample = partOf(text, first, first + SAMPLED_AT_ONCE);
        this.count(sample, pass);
        if (pass.words.sentences >= SAMPLE_PAIRS) this.reportWords(pass);
        yield sample;
      }
      if (first < count) yield partOf(text, first, count);
      signal.throwIfAborted();
    }
  }

  private async *unshuffled(scan: Scan, offset: number): AsyncGenerator<PairText> {
    for await (const chunk of scan) {
      const first = Math.max(0, offset - chunk.firstPair);
      if (first < chunk.pairs.length) yield textOf(chunk, first);
    }
  }

  private async *shuffled(scan: Scan, order: Places & { key: number }): AsyncGenerator<PairText> {
    const shuffle = new FileShuffle(this.stats!, order, this.options.tempdir);
    try {
      await this.confirmStats(scan, shuffle);
      yield* shuffle.pairs();
    } finally {
      shuffle.close();
    }
  }

  private async confirmStats(scan: Scan, shuffle?: FileShuffle): Promise<void> {
    for await (const chunk of scan) shuffle?.add(chunk);
    this.areStatsConfirmed = isDeepStrictEqual(scan.stats, this.stats);
    if (!this.areStatsConfirmed)
      throw new CorpusChanged(`${this.encoding.files.paths.join(' or ')} keeps changing`);
  }

  /** An empty file for each source that can be read only once, and has no copy yet. */
  private makeCopies(): (TemporaryFile | undefined)[] {
    if (this.heldBytes === Infinity || this.copies.length > 0) return [];
    return this.encoding.files.paths.map((path) => {
      if (!isReadOnce(path)) return undefined;
      this.copies.push(new TemporaryFile(this.options.tempdir));
      return this.copies.at(-1);
    });
  }

  private newTally(): Tally {
    const { files, vocabularies } = this.encoding;
    return {
      drops: new Drops(files, this.options),
      words: new UnknownWords(vocabularies, this.options.vocabs ?? []),
    };
  }

  private count(text: PairText, { drops, words }: Tally): PackedExamples {
    const examples = encodePairs(text, this.encoding);
    drops.count(longestSides(examples));
    words.countPacked(examples);
    return examples;
  }

  /** Once for a corpus. The cuts so far are told with it. */
  private reportWords({ words, drops }: Tally): void {
    if (this.areWordsReported || words.sentences === 0) return;
    this.areWordsReported = true;
    const sample = `a sample of ${withCommas(words.sentences)} training sentences`;
    words.report(
      words.sentences === this.stats?.pairs ? 'the training corpus' : sample,
      this.logger,
    );
    if (!this.areDropsReported) drops.reportCuts(this.logger);
  }

  private fitsInMemory({ bytes, pairs }: CorpusStats): boolean {
    return bytes + pairs * OVERHEAD_BYTES <= this.heldBytes;
  }
}

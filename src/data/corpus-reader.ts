// A corpus's pairs in an epoch's order, which is the same whether they come from memory or from files.
import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import { regroup } from '../io/groups.js';
import { isReadOnce, textFile, type TextSource } from '../io/lines.js';
import { TemporaryFile } from '../io/temporary-file.js';
import type { CorpusOptions } from './options.js';
import { Drops } from './drops.js';
import { type Encoding, encodeRow, type Example } from './examples.js';
import { FileShuffle } from './file-shuffle.js';
import { permutation } from './permutation.js';
import type { CorpusPosition } from './position.js';
import type { Row } from './rows.js';
import { type CorpusStats, rowsOf, Scan } from './scan.js';
import { UnknownWords } from './unknown-words.js';

/** A corpus is held in memory up to this size, for which each pair counts as its text and an overhead. */
const HELD_BYTES = 32 * 2 ** 20;
const OVERHEAD_BYTES = 100;
const CHUNK_BYTES = 2 ** 18;
/** The main thread encodes this many pairs before it attends to the devices again. */
const ENCODED_AT_ONCE = 128;
/** Of a corpus that is encoded as it is trained on, so many pairs tell the share of unknown words. */
const SAMPLE_PAIRS = 1000;

type Order = Pick<CorpusPosition, 'key' | 'offset'>;

/** The files are not those that the stats describe. No pair of the pass has been given out. */
export class CorpusChanged extends Error {}

export class CorpusReader {
  /** Standard input has none until it has been read to its end. */
  stats?: CorpusStats;
  /** Whether the last whole reading agreed with the stats. */
  areStatsConfirmed = false;
  private sources: TextSource[];
  private readonly copies: TemporaryFile[] = [];
  private readonly heldBytes: number;
  private held?: Example[];
  private areDropsReported = false;
  private areWordsReported = false;

  constructor(
    private readonly encoding: Encoding,
    private readonly options: CorpusOptions & { vocabs?: string[] },
    private readonly logger: Logger,
    heldBytes = HELD_BYTES,
  ) {
    this.sources = encoding.files.paths.map((path) => textFile(path, CHUNK_BYTES));
    this.heldBytes = options['shuffle-in-ram'] ? Infinity : heldBytes;
  }

  /** Large files with stats from an earlier run are not read now: their first pass confirms them. */
  async open(known?: CorpusStats, signal?: AbortSignal): Promise<void> {
    const isLarge = known && !this.fitsInMemory(known);
    if (isLarge && !this.encoding.files.paths.some(isReadOnce)) this.stats = known;
    else await this.check(signal);
  }

  /** Reads and checks everything. It keeps a small corpus, and copies what cannot be read again. */
  async check(signal?: AbortSignal): Promise<void> {
    const { files } = this.encoding;
    const isAnnotated = files.columns.some((column) => column !== 'sequence');
    const copies = this.makeCopies();
    const drops = new Drops(files, this.options);
    const words = this.wordCounter();
    const scan = new Scan(files, this.sources, signal);
    let held: Example[][] | undefined = [];
    for await (const chunk of scan) {
      for (const [i, copy] of copies.entries()) copy?.append(chunk.blocks[i].contents());
      if (!this.fitsInMemory(scan.stats)) held = undefined;
      // Encoding is slow, and only an annotation can turn out faulty by it.
      if (!held && !isAnnotated) continue;
      const examples = this.encode(rowsOf(files, chunk));
      drops.count(examples);
      words.count(examples);
      held?.push(examples);
    }
    this.sources = this.sources.map((source, i) => {
      const copy = copies[i];
      return copy ? { name: source.name, open: () => copy.stream() } : source;
    });
    const { lines, pairs } = scan.stats;
    this.stats = scan.stats;
    this.held = held?.flat();
    this.areStatsConfirmed = true;
    this.areDropsReported = held !== undefined || isAnnotated || pairs === 0;
    if (this.areDropsReported) drops.report(lines, this.logger);
    else
      this.logger.info(`[data] Checked ${withCommas(lines)} lines, which are read anew each epoch`);
    this.areWordsReported = false;
    if (words.sentences >= Math.min(pairs, SAMPLE_PAIRS)) this.reportWords(words, drops);
  }

  /** The pairs from `order.offset` on, in groups. A pair that is too long is among them. */
  async *examples(order: Order, signal: AbortSignal): AsyncGenerator<Example[]> {
    if (this.held) return yield inOrder(this.held, order);
    const { files } = this.encoding;
    const { key, offset } = order;
    const scan = new Scan(files, this.sources, signal);
    if (key === undefined && this.stats && !this.areStatsConfirmed)
      await this.confirmStats(new Scan(files, this.sources, signal));
    const rows =
      key === undefined ? this.unshuffled(scan, offset) : this.shuffled(scan, key, offset);
    const drops = new Drops(files, this.options);
    const words = this.wordCounter();
    try {
      for await (const group of regroup(rows, ENCODED_AT_ONCE)) {
        const examples = this.encode(group);
        drops.count(examples);
        if (!this.areWordsReported) words.count(examples);
        if (words.sentences >= SAMPLE_PAIRS) this.reportWords(words, drops);
        yield examples;
        await setImmediate();
        signal.throwIfAborted();
      }
      if (offset > 0 || this.areDropsReported) return;
      drops.report(scan.stats.lines, this.logger);
      this.areDropsReported = true;
    } finally {
      // A run may end before its first pass does, or before it has a whole sample.
      this.reportWords(words, drops);
      if (!this.areDropsReported) drops.reportCuts(this.logger);
    }
  }

  close(): void {
    for (const copy of this.copies.splice(0)) copy.close();
  }

  private async *unshuffled(scan: Scan, offset: number): AsyncGenerator<Row[]> {
    for await (const chunk of scan) {
      const first = Math.max(0, offset - chunk.firstPair);
      if (first < chunk.pairs.length) yield rowsOf(this.encoding.files, chunk, first);
    }
  }

  private async *shuffled(scan: Scan, key: number, offset: number): AsyncGenerator<Row[]> {
    this.logger.info('[data] Shuffling through a temporary file');
    const shuffle = new FileShuffle(this.stats!, { key, offset }, this.options.tempdir);
    try {
      await this.confirmStats(scan, shuffle);
      yield* shuffle.rows(this.encoding.files);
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

  private wordCounter(): UnknownWords {
    return new UnknownWords(this.encoding.vocabularies, this.options.vocabs ?? []);
  }

  /** Once for a corpus. The cuts so far are told with it. */
  private reportWords(words: UnknownWords, drops: Drops): void {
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

  private encode(rows: Row[]): Example[] {
    return rows.map((row) => encodeRow(row, this.encoding));
  }
}

function inOrder(examples: Example[], { key, offset }: Order): Example[] {
  if (key === undefined) return examples.slice(offset);
  const placeOf = permutation(examples.length, key);
  const ordered = examples.slice();
  for (const [i, example] of examples.entries()) ordered[placeOf(i)] = example;
  return ordered.slice(offset);
}

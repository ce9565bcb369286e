import { fstatSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { deriveSeed } from '../common/random.js';
import { unlessAborted } from '../common/signals.js';
import { isReadOnce, isStandardInput } from '../io/lines.js';
import { publish, sharedCounter } from '../threadpool/counter.js';
import { transferred } from '../threadpool/transfer.js';
import { TextBatch } from './batch.js';
import type { Fit } from './batching.js';
import { requireTurnable } from './both-directions.js';
import { CorpusChanged, type CorpusState, type MaxiBatchPairs } from './corpus-reader.js';
import { DataThreads } from './data-threads.js';
import { addDrops, NO_DROPS } from './drops.js';
import type { CutMaxiBatch, CutRequest } from './maxi-batch.js';
import type { CorpusOptions } from './options.js';
import { formatPosition, parsePosition, type CorpusPosition } from './position.js';
import type { CorpusFiles } from './rows.js';
import type { Vocabulary } from './vocabulary.js';

export interface Opening {
  /** The general data to mix in. */
  general?: CorpusFiles;
  /** Where a resumed run will go on. A large corpus that it describes is not checked again. */
  position?: string;
  signal?: AbortSignal;
  /** The largest corpus to hold in memory, instead of the usual. */
  heldBytes?: number;
  /** Does the data threads' work on the caller's thread. */
  isLocal?: boolean;
}

/** Which pass over the corpus to make. Its batches depend on nothing else. */
export interface Pass {
  seed: number;
  epoch: number;
  /** That of the last batch of this epoch that has been trained on. */
  position?: string;
  /** Without a position: so many sentences of the batches have been trained on already. */
  skip: number;
  fit?: Fit;
  /** How many slices a batch is going to be split into. A data thread deals those out beforehand. */
  slices?: number;
  /** How many data threads make the batches. A corpus keeps those that it has started. */
  threads?: number;
  /** Is called before the first batch if the corpus has changed, so that the epoch starts afresh. */
  onRestart?(): void;
  /**
   * Ends the wait for the first batch from files, and any wait for standard input, by throwing its
   * reason. Other batches are at hand, and keep coming so that an update can be made whole.
   */
  signal?: AbortSignal;
}

type EpochStart = Omit<CorpusPosition, 'stats'>;
type PlacedMaxiBatch = CutMaxiBatch & Pick<MaxiBatchPairs, 'offset' | 'isLast'>;

/** The training corpus, as batches. Data threads read, encode, sort and cut them. */
export class Corpus {
  /** Whether there is only one epoch to be had. Its batches have no position. */
  readonly isStream: boolean;
  private readonly isMixed: boolean;
  private readonly threads: DataThreads;
  /** Standard input has none until it has been read to its end. */
  private state?: CorpusState;

  static async open(
    files: CorpusFiles,
    vocabularies: Vocabulary[],
    options: CorpusOptions,
    logger: Logger,
    opening: Opening = {},
  ): Promise<Corpus> {
    const { position, signal } = opening;
    const corpus = new Corpus(files, vocabularies, options, logger, opening);
    try {
      corpus.announceWait();
      if (corpus.isStream) return corpus;
      const known = position ? parsePosition(position).stats : undefined;
      corpus.state = await unlessAborted(corpus.threads.reader.open(known), signal);
    } catch (error) {
      await corpus.close();
      throw error;
    }
    return corpus;
  }

  private constructor(
    readonly files: CorpusFiles,
    vocabularies: Vocabulary[],
    private readonly options: CorpusOptions,
    private readonly logger: Logger,
    { general, heldBytes, isLocal }: Opening,
  ) {
    this.isMixed = general !== undefined;
    this.isStream = files.paths.some(isStandardInput);
    if (vocabularies.some(({ sampler }, side) => options['sentencepiece-alphas'][side] && !sampler))
      throw new Error('Option "sentencepiece-alphas" needs a unigram .spm vocabulary');
    requireTurnable(files, vocabularies, options);
    this.threads = new DataThreads(
      { files, general, options, heldBytes },
      vocabularies,
      logger,
      isLocal,
    );
  }

  get size(): number | undefined {
    return this.state?.stats.pairs;
  }

  /** The position before any epoch's first batch. Unlike none, it spares a resume the checks. */
  startPosition(): string {
    if (this.isStream) return '';
    return formatPosition({ stats: this.state!.stats, offset: 0, trained: new Uint8Array() });
  }

  async *batches(pass: Pass): AsyncGenerator<TextBatch> {
    const { isStream } = this;
    this.threads.growTo(pass.threads ?? 1);
    if (pass.epoch <= this.options['both-directions'])
      this.logger.info(`[data] Epoch ${pass.epoch} trains half of the pairs from target to source`);
    if (isStream) this.threads.startInput();
    if (isStream && this.options.shuffle === 'data') await this.confirm(pass.signal);
    const saved = pass.position && !isStream ? parsePosition(pass.position) : undefined;
    try {
      if (saved && !isDeepStrictEqual(saved.stats, this.state?.stats)) throw new CorpusChanged();
      // An epoch that has begun keeps its order, even if the options now ask for another.
      const start = saved?.trained.length ? saved : this.startOf(pass);
      yield* this.batchesFrom(start, saved ? { ...pass, skip: 0 } : pass);
    } catch (error) {
      if (!(error instanceof CorpusChanged)) throw error;
      this.logger.warn(`[data] The corpus has changed, so epoch ${pass.epoch} starts afresh`);
      pass.onRestart?.();
      await this.confirm(pass.signal);
      yield* this.batchesFrom(this.startOf(pass), { ...pass, skip: 0 });
    }
  }

  /** Ends the threads, and frees the copies of pipes. */
  close(): Promise<void> {
    return this.threads.close();
  }

  private async confirm(signal?: AbortSignal): Promise<void> {
    this.state = await unlessAborted(this.threads.reader.confirm(), signal);
  }

  /** Nothing tells a pipe that never ends from a slow one, so the user must know what is waited for. */
  private announceWait(): void {
    const advice = 'To train on it as it arrives, which an endless stream needs,';
    const pipe = this.files.paths.find(isReadOnce);
    if (!pipe || (this.isStream && (this.options.shuffle !== 'data' || fstatSync(0).isFile())))
      return;
    if (this.isStream)
      this.logger.warn(
        `[data] Reading standard input to its end, to shuffle it. ${advice} add --shuffle batches`,
      );
    else
      this.logger.info(
        `[data] Reading ${pipe} to its end. ${advice} give it as -t stdin --shuffle batches`,
      );
  }

  private startOf({ seed, epoch }: Pass): EpochStart {
    const key = this.options.shuffle === 'data' ? deriveSeed(seed, 'order', epoch) : undefined;
    return { key, offset: 0, trained: new Uint8Array() };
  }

  private async *batchesFrom(start: EpochStart, pass: Pass): AsyncGenerator<TextBatch> {
    const stats = this.isStream ? undefined : this.state?.stats;
    let { skip } = pass;
    for await (const maxiBatch of this.maxiBatches(start, pass)) {
      const { examples, places, sorted, sliceStarts, batchStarts, offset } = maxiBatch;
      // Trained pairs are taken out after the cut, so that it falls as in an undisturbed epoch.
      const earlier = offset === start.offset ? start.trained : new Uint8Array();
      const positionAt = (endRow: number): string => {
        if (!stats) return '';
        const trained = new Uint8Array(maxiBatch.pairs).map((_, place) => earlier[place]);
        for (const place of places.subarray(0, endRow)) trained[place] = 1;
        return formatPosition({ stats, key: start.key, offset, trained });
      };
      for (let batch = 0; batch + 1 < batchStarts.length; batch++) {
        const starts = sliceStarts.subarray(batchStarts[batch], batchStarts[batch + 1] + 1);
        const endRow = starts.at(-1)!;
        const all = sorted.subarray(starts[0], endRow);
        const isResumed = skip > 0 || earlier.length > 0;
        const rows = isResumed ? all.filter((row, i) => i >= skip && !earlier[places[row]]) : all;
        skip -= all.length;
        if (rows.length === 0) continue;
        const own = rows.length === all.length ? { rows, sliceStarts: starts } : { rows };
        // The maxi-batch's dropped pairs are spread over its batches.
        const read = offset + (maxiBatch.pairs * endRow) / sorted.length;
        yield new TextBatch(examples, own, () => positionAt(endRow), stats && read / stats.pairs);
      }
      if (skip > 0) pass.signal?.throwIfAborted();
    }
  }

  /** Each thread has a maxi-batch in hand while the last is trained on. They are given in the order of reading. */
  private async *maxiBatches(start: EpochStart, pass: Pass): AsyncGenerator<PlacedMaxiBatch> {
    const { reader, count } = this.threads;
    const { key, offset, trained } = start;
    const isHeld = this.state?.isHeld;
    if (key !== undefined && !isHeld) this.logger.info('[data] Shuffling through a temporary file');
    const size = this.options['mini-batch'] * this.options['maxi-batch'];
    const { seed, epoch, fit, slices = 1 } = pass;
    await reader.beginPass({ seed, epoch, key, offset, size, firstSize: trained.length || size });
    const request = { seed, epoch, fit, slices, ended: sharedCounter() };
    const coming = Array.from({ length: count }, () => this.nextMaxiBatch(request));
    let signal = isHeld && !this.isMixed ? undefined : pass.signal;
    let drops = NO_DROPS;
    try {
      for (let isLast = false; !isLast;) {
        const maxiBatch = (await unlessAborted(coming.shift(), signal))!;
        if (!this.isStream) signal = undefined;
        isLast = maxiBatch.isLast;
        drops = addDrops(drops, maxiBatch.drops);
        if (!isLast) coming.push(this.nextMaxiBatch(request));
        else if (offset === 0) await reader.reportDrops(drops);
        yield maxiBatch;
      }
    } finally {
      publish(request.ended, 1);
      // This only tidies up and logs. A failure of the thread comes again with the next call.
      await reader.endPass(drops).catch(() => {});
    }
  }

  /** After the last there is none. */
  private nextMaxiBatch(request: Omit<CutRequest, 'offset'>): Promise<PlacedMaxiBatch | undefined> {
    const { reader, cutters } = this.threads;
    const next = reader.read().then(async (read) => {
      if (!read) return undefined;
      const { offset, isLast } = read;
      const cut = await cutters.cut(transferred(read), { ...request, offset });
      return { ...cut, offset, isLast };
    });
    // A failure waits for its turn.
    next.catch(() => {});
    return next;
  }
}

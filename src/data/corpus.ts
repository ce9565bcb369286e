import { fstatSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { deriveSeed, Random } from '../common/random.js';
import { fillGroups, readAhead } from '../io/groups.js';
import { isReadOnce, isStandardInput } from '../io/lines.js';
import { TextBatch } from './batch.js';
import { cutIntoBatches, type Fit, sortForBatching } from './batching.js';
import type { CorpusOptions } from './options.js';
import { CorpusChanged, CorpusReader } from './corpus-reader.js';
import { crop, type Example, isEmpty, lengthOf, resample } from './examples.js';
import { formatPosition, parsePosition, type CorpusPosition } from './position.js';
import type { CorpusFiles } from './rows.js';
import type { Sampler, Vocabulary } from './vocabulary.js';

export interface Opening {
  /** Where a resumed run will go on. A large corpus that it describes is not checked again. */
  position?: string;
  signal?: AbortSignal;
  /** The largest corpus to hold in memory, instead of the usual. */
  heldBytes?: number;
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
  /** Is called before the first batch if the corpus has changed, so that the epoch starts afresh. */
  onRestart?(): void;
  /**
   * Ends the wait for the first batch from files, and any wait for standard input, by throwing its
   * reason. Other batches are at hand, and keep coming so that an update can be made whole.
   */
  signal?: AbortSignal;
}

type EpochStart = Omit<CorpusPosition, 'stats'>;

/** The training corpus, as batches. */
export class Corpus {
  /** Whether there is only one epoch to be had. Its batches have no position. */
  readonly isStream: boolean;
  private readonly samplers: (Sampler | undefined)[];
  private readonly reader: CorpusReader;

  static async open(
    files: CorpusFiles,
    vocabularies: Vocabulary[],
    options: CorpusOptions,
    logger: Logger,
    { position, signal, heldBytes }: Opening = {},
  ): Promise<Corpus> {
    const corpus = new Corpus(files, vocabularies, options, logger, heldBytes);
    corpus.announceWait();
    if (corpus.isStream) return corpus;
    try {
      await corpus.reader.open(position ? parsePosition(position).stats : undefined, signal);
    } catch (error) {
      corpus.close();
      throw error;
    }
    return corpus;
  }

  private constructor(
    readonly files: CorpusFiles,
    vocabularies: Vocabulary[],
    private readonly options: CorpusOptions,
    private readonly logger: Logger,
    heldBytes?: number,
  ) {
    this.isStream = files.paths.some(isStandardInput);
    this.samplers = vocabularies.map(({ sampler }, side) => {
      const alpha = options['sentencepiece-alphas'][side];
      if (alpha && !sampler)
        throw new Error('Option "sentencepiece-alphas" needs a unigram .spm vocabulary');
      return alpha ? sampler!(alpha) : undefined;
    });
    const encoding = { files, vocabularies, weighting: options['data-weighting-type'] };
    this.reader = new CorpusReader(encoding, options, logger, heldBytes);
  }

  get size(): number | undefined {
    return this.reader.stats?.pairs;
  }

  /** The position before any epoch's first batch. Unlike none, it spares a resume the checks. */
  startPosition(): string {
    if (this.isStream) return '';
    return formatPosition({ stats: this.reader.stats!, offset: 0, trained: new Uint8Array() });
  }

  async *batches(pass: Pass): AsyncGenerator<TextBatch> {
    const { reader, isStream } = this;
    if (isStream && this.options.shuffle === 'data' && !reader.stats)
      await reader.check(pass.signal);
    const saved = pass.position && !isStream ? parsePosition(pass.position) : undefined;
    try {
      if (saved && !isDeepStrictEqual(saved.stats, reader.stats)) throw new CorpusChanged();
      // An epoch that has begun keeps its order, even if the options now ask for another.
      const start = saved?.trained.length ? saved : this.startOf(pass);
      yield* this.batchesFrom(start, saved ? { ...pass, skip: 0 } : pass);
    } catch (error) {
      if (!(error instanceof CorpusChanged)) throw error;
      this.logger.warn(`[data] The corpus has changed, so epoch ${pass.epoch} starts afresh`);
      pass.onRestart?.();
      if (!reader.areStatsConfirmed) await reader.check(pass.signal);
      yield* this.batchesFrom(this.startOf(pass), { ...pass, skip: 0 });
    }
  }

  /** Frees the copies of pipes. */
  close(): void {
    this.reader.close();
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
    const stats = this.isStream ? undefined : this.reader.stats;
    let { offset, trained } = start;
    let { skip } = pass;
    for await (const maxiBatch of this.maxiBatches(start, pass.signal)) {
      const here = { key: start.key, offset };
      // Trained pairs are taken out after the cut, so that it falls as in an undisturbed epoch.
      const earlier = new Set(maxiBatch.filter((_, i) => trained[i]).map(({ line }) => line));
      const batches = this.cut(maxiBatch, offset, pass);
      const positionAfter = (index: number): string => {
        if (!stats) return '';
        const lines = new Set(
          batches.slice(0, index + 1).flatMap((batch) => batch.map(({ line }) => line)),
        );
        const flags = Uint8Array.from(maxiBatch, ({ line }) =>
          Number(earlier.has(line) || lines.has(line)),
        );
        return formatPosition({ stats, ...here, trained: flags });
      };
      for (const [index, batch] of batches.entries()) {
        const rest = batch.filter(({ line }, i) => i >= skip && !earlier.has(line));
        skip -= batch.length;
        if (rest.length > 0) yield new TextBatch(rest, () => positionAfter(index));
      }
      offset += maxiBatch.length;
      trained = new Uint8Array();
      if (skip > 0) pass.signal?.throwIfAborted();
    }
  }

  /** As in Marian, a pair that is too long still takes its place in a maxi-batch. */
  private async *maxiBatches(start: EpochStart, signal?: AbortSignal): AsyncGenerator<Example[]> {
    const size = this.options['mini-batch'] * this.options['maxi-batch'];
    const reading = new AbortController();
    const stop = (): void => reading.abort(signal?.reason);
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    try {
      const examples = this.reader.examples(start, reading.signal);
      const groups = fillGroups(examples, size, start.trained.length || size);
      for await (const maxiBatch of readAhead(groups, stop)) {
        if (!this.isStream) signal?.removeEventListener('abort', stop);
        yield maxiBatch;
      }
    } finally {
      signal?.removeEventListener('abort', stop);
    }
  }

  /** Each random choice is seeded by its place in the epoch, so that a pass can begin anywhere. */
  private cut(maxiBatch: Example[], offset: number, { seed, epoch, fit }: Pass): Example[][] {
    const { options } = this;
    const sampling = deriveSeed(seed, 'sampling', epoch);
    const usable = maxiBatch.flatMap(
      (example, i) => this.prepare(example, sampling, offset + i) ?? [],
    );
    const sorted = sortForBatching(usable, options['maxi-batch-sort']);
    const batches = cutIntoBatches(sorted, { ...options, fit });
    if (options.shuffle === 'none') return batches;
    return new Random(deriveSeed(seed, 'batches', epoch, offset)).shuffle(batches);
  }

  private prepare(read: Example, seed: number, place: number): Example | undefined {
    const { 'max-length': maxLength, 'max-length-crop': crops } = this.options;
    if (isEmpty(read) || (!crops && lengthOf(read) > maxLength)) return undefined;
    const example = this.samplers.some(Boolean)
      ? resample(read, this.samplers, new Random(deriveSeed(seed, place)))
      : read;
    if (crops) return crop(example, maxLength, this.options['right-left']);
    return lengthOf(example) <= maxLength ? example : undefined;
  }
}

// The queue of one caller with a long input. Unlike a TranslationQueue it never mixes calls, so a batch
// does not depend on timing. With a shortlist a translation depends on its batch, and a resumed job
// must write what an unbroken one does.
import { Condition } from '../common/condition.js';
import { sum } from '../common/numbers.js';
import { isFull } from '../data/batching.js';
import { allEnded } from '../replicas/recovery.js';
import type { Ask } from './inference.js';
import { type EncodedLine, usableOf } from './line-by-line.js';
import type { LoadedModel } from './loaded-model.js';
import { findTranslations, type FindingOptions, type Wanted } from './translate-lines.js';
import type { LineResult } from './translation-queue.js';

/** A worker has its next batch at hand, and so does not wait while the main thread encodes and decodes. */
export const BATCHES_PER_WORKER = 2;
/** Each worker's batches in a round. The pool forgives failures by rounds, so a job must not be just one. */
const ROUND_BATCHES = 200;

type Model = Pick<LoadedModel<FindingOptions>, 'withWorkers' | 'vocabularies' | 'options'>;

interface Batch {
  lines: EncodedLine[];
  wanted: Wanted;
  isStarted: boolean;
  resolve(results: LineResult[]): void;
  reject(reason: unknown): void;
}

const tokensIn = ({ sides }: EncodedLine): number => sides[0].length;

export class OrderedQueue {
  /** Hears of each batch that is done. */
  onBatch: (lines: EncodedLine[]) => void = () => {};
  /** Those without an answer, in the order in which they start. */
  private readonly batches = new Set<Batch>();
  private readonly changed = new Condition();
  private failure?: { reason: unknown };
  private isRunning = false;

  /** `weights` are those of each model in an ensemble. A small call is cut into `shares`, one for each worker. */
  constructor(
    private readonly model: Model,
    private readonly weights: number[],
    private readonly shares: number,
  ) {}

  /** The result for each line. An error among `lines` is its own result. */
  async translate(lines: (EncodedLine | Error)[], wanted: Wanted = {}): Promise<LineResult[]> {
    if (this.failure) throw this.failure.reason;
    const batches = this.cut(usableOf(lines));
    const answers = batches.map(
      (batch) =>
        new Promise<LineResult[]>((resolve, reject) => {
          this.batches.add({ lines: batch, wanted, isStarted: false, resolve, reject });
        }),
    );
    this.changed.notify();
    if (!this.isRunning) void this.run();
    const results = (await Promise.all(answers)).flat();
    const byLine = new Map(batches.flat().map((line, i) => [line, results[i]]));
    return lines.map((line) => (line instanceof Error ? line : byLine.get(line)!));
  }

  /** Rejects every call, now and later. */
  stop(reason: unknown): void {
    this.failure ??= { reason };
    for (const batch of this.batches) batch.reject(reason);
    this.batches.clear();
    this.changed.notify();
  }

  /** The longest lines come first, so that the workers end at about the same time. */
  private cut(lines: EncodedLine[]): EncodedLine[][] {
    const share = sum(lines.map(tokensIn)) / this.shares;
    const batches: EncodedLine[][] = [];
    let batch: EncodedLine[] = [];
    let tokens = 0;
    for (const line of lines.toSorted((a, b) => tokensIn(a) - tokensIn(b)).toReversed()) {
      if (batch.length === 0) batches.push(batch);
      batch.push(line);
      tokens += tokensIn(line);
      if (tokens < share && !isFull(batch.length, tokens, this.model.options)) continue;
      batch = [];
      tokens = 0;
    }
    return batches;
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    try {
      while (this.batches.size > 0) await this.model.withWorkers((workers) => this.feed(workers));
    } catch (error) {
      this.stop(error);
    }
    this.isRunning = false;
  }

  /** Keeps the workers supplied, for one round or until a worker fails. Lost batches start again. */
  private async feed(workers: Ask[]): Promise<void> {
    const { vocabularies, options } = this.model;
    for (const batch of this.batches) batch.isStarted = false;
    const loads = workers.map(() => 0);
    let hasFailed = false;
    let left = ROUND_BATCHES * workers.length;
    const isOver = (): boolean => hasFailed || left === 0 || this.batches.size === 0;

    const take = (worker: number): Batch | undefined => {
      // The last batches are left for whichever worker is free first.
      if (
        loads[worker] > 0 &&
        (loads.includes(0) || this.batches.size - sum(loads) < workers.length)
      )
        return undefined;
      for (const batch of this.batches) {
        if (batch.isStarted) continue;
        batch.isStarted = true;
        loads[worker]++;
        left--;
        return batch;
      }
      return undefined;
    };

    const feedOne = async (ask: Ask, worker: number): Promise<void> => {
      for (;;) {
        const batch = await this.changed.until<Batch | true>(() => isOver() || take(worker));
        if (batch === true) return;
        this.changed.notify();
        try {
          const request = { ...batch.wanted, weights: this.weights };
          const model = { ask, vocabularies };
          batch.resolve(await findTranslations(batch.lines, model, options, request));
          this.batches.delete(batch);
          this.onBatch(batch.lines);
        } catch (error) {
          hasFailed = true;
          throw error;
        } finally {
          loads[worker]--;
          this.changed.notify();
        }
      }
    };
    await allEnded(Array.from({ length: BATCHES_PER_WORKER }, () => workers.map(feedOne)).flat());
  }
}

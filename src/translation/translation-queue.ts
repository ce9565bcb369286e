// Translates the lines of any number of callers, in batches that they share.
import { setImmediate } from 'node:timers/promises';
import { AbortListeners } from '../common/abort-listeners.js';
import { Condition } from '../common/condition.js';
import { sum } from '../common/numbers.js';
import { allEnded } from '../replicas/recovery.js';
import { ExpectedCalls } from './expected-calls.js';
import type { Ask } from './inference.js';
import type { EncodedLine } from './line-by-line.js';
import type { LoadedModel } from './loaded-model.js';
import {
  findTranslations,
  type FindingOptions,
  type Translation,
  type Wanted,
} from './translate-lines.js';
import { tokensIn, type WaitingLine, WaitingLines } from './waiting-lines.js';

/** A line's translations, best first, or why it has none. */
export type LineResult = Translation[] | Error;

interface Call {
  wanted: Wanted;
  signal?: AbortSignal;
  results: LineResult[];
  /** Of its lines that have no result yet. Every line has a token, so 0 means that all are done. */
  tokensLeft: number;
  resolve(results: LineResult[]): void;
  reject(reason: unknown): void;
}

type Batch = WaitingLine<Call>[];

type Model = Pick<LoadedModel<FindingOptions>, 'withWorkers' | 'vocabularies' | 'options'>;

/** While the queue has work, nothing else may use the model's workers. */
export class TranslationQueue {
  /** For callers that take a while to come back, as over a network. `ExpectedCalls` has the reason. */
  waitsForCallers = false;
  private readonly expected = new ExpectedCalls();
  /** Those that have not ended. */
  private readonly calls = new Set<Call>();
  private readonly waiting: WaitingLines<Call>;
  /** Given to a worker, and not answered. Once all workers have stopped, these are the lost ones. */
  private readonly started = new Set<Batch>();
  private readonly changed = new Condition();
  private readonly aborts = new AbortListeners<Call>((call, reason) => this.fail(call, reason));
  private tokensLeft = 0;
  /** `tokensLeft` when the latest call came. A lone call's batches thus do not depend on timing. */
  private tokensToShare = 0;
  private running?: Promise<void>;

  /** `weights` are those of each model in an ensemble. */
  constructor(
    private readonly model: Model,
    private readonly weights: number[],
  ) {
    this.waiting = new WaitingLines(model.options);
  }

  /**
   * The result for each line. An error among `lines` is its own result. Aborting `signal` rejects at
   * once, and drops the lines that no worker has begun.
   */
  translate(
    lines: (EncodedLine | Error)[],
    wanted: Wanted = {},
    signal?: AbortSignal,
  ): Promise<LineResult[]> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const results = lines.map((line) => (line instanceof Error ? line : []));
      const call: Call = { wanted, signal, results, tokensLeft: 0, resolve, reject };
      const usable = lines.flatMap((line, index) =>
        line instanceof Error ? [] : [{ call, index, line }],
      );
      if (usable.length === 0) return resolve(results);
      if (signal) this.aborts.add(signal, call);
      call.tokensLeft = sum(usable.map(tokensIn));
      this.tokensLeft += call.tokensLeft;
      this.tokensToShare = this.tokensLeft;
      this.calls.add(call);
      this.waiting.add(call, usable);
      this.expected.arrive();
      this.changed.notify();
      this.running ??= this.run();
    });
  }

  /** Resolves when every call has ended and the workers are idle. */
  async settled(): Promise<void> {
    await this.running;
  }

  private async run(): Promise<void> {
    do {
      try {
        await this.model.withWorkers((workers) => this.feed(workers));
      } catch (error) {
        await this.failCulprits(error);
      }
    } while (this.calls.size > 0);
    this.running = undefined;
  }

  /** Gives each worker a batch whenever it is free, until none is left or a worker fails. */
  private async feed(workers: Ask[]): Promise<void> {
    for (const [call, lines] of this.takeLost())
      if (this.calls.has(call)) this.waiting.add(call, lines);
    let hasFailed = false;
    const isOver = (): boolean => hasFailed || (this.waiting.isEmpty && this.started.size === 0);
    // A few lines are spread over all workers, though one batch could hold them.
    const share = (): number => this.tokensToShare / workers.length;

    const feedOne = async (ask: Ask): Promise<void> => {
      for (;;) {
        await this.changed.until(() => isOver() || !this.waiting.isEmpty);
        // Calls that are about to come, such as those of callers who were just answered, join the batch.
        await setImmediate();
        if (this.waitsForCallers) await this.expected.until(() => this.waiting.fills(share()));
        if (isOver()) return;
        const batch = this.waiting.take(share());
        if (batch.length === 0) continue;
        this.started.add(batch);
        try {
          await this.answer(batch, ask);
          this.started.delete(batch);
        } catch (error) {
          hasFailed = true;
          throw error;
        }
      }
    };
    // A loop that ends wakes the idle ones, so that they end too.
    await allEnded(workers.map((ask) => feedOne(ask).finally(() => this.changed.notify())));
  }

  private async answer(batch: Batch, ask: Ask): Promise<void> {
    const { vocabularies, options } = this.model;
    const request = { ...batch[0].call.wanted, weights: this.weights };
    const lines = batch.map(({ line }) => line);
    const began = performance.now();
    const results = await findTranslations(lines, { ask, vocabularies }, options, request);
    for (const [i, entry] of batch.entries()) {
      const { call, index } = entry;
      if (!this.calls.has(call)) continue;
      call.results[index] = results[i];
      call.tokensLeft -= tokensIn(entry);
      this.tokensLeft -= tokensIn(entry);
      if (call.tokensLeft > 0) continue;
      this.end(call);
      if (this.waitsForCallers) this.expected.add(performance.now() - began);
      call.resolve(call.results);
    }
  }

  /** After a failure that new workers have not mended, only the calls that also fail alone are rejected. */
  private async failCulprits(error: unknown): Promise<void> {
    const lost = this.takeLost();
    if (lost.size <= 1) {
      // With no line at fault, no call can be served.
      for (const call of lost.size === 1 ? lost.keys() : this.calls) this.fail(call, error);
      return;
    }
    for (const [call, lines] of lost) {
      if (!this.calls.has(call)) continue;
      await this.model
        .withWorkers(([ask]) => this.answer(lines, ask))
        .catch((own: unknown) => this.fail(call, own));
    }
  }

  /** The lines of the batches that a failure has left unanswered. No worker may be running. */
  private takeLost(): Map<Call, Batch> {
    const lost = new Map<Call, Batch>();
    for (const entry of [...this.started].flat()) {
      if (!lost.has(entry.call)) lost.set(entry.call, []);
      lost.get(entry.call)!.push(entry);
    }
    this.started.clear();
    return lost;
  }

  private fail(call: Call, reason: unknown): void {
    this.end(call);
    call.reject(reason);
  }

  private end(call: Call): void {
    if (!this.calls.delete(call)) return;
    this.waiting.drop(call);
    this.tokensLeft -= call.tokensLeft;
    if (call.signal) this.aborts.delete(call.signal, call);
  }
}

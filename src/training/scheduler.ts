import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import { deriveSeed } from '../common/random.js';
import { type Duration, durationOf } from '../config/duration.js';
import { duration, type Values } from '../config/option.js';
import type { Batch } from '../models/model.js';
import { rateSchedule, type RateSchedule } from '../optimizers/learning-rate.js';
import { learningRateOptions } from '../optimizers/options.js';
import { Display, displayOptions, type Outcome, type Position } from './display.js';
import { Period } from './period.js';
import { clockOf, completed, type Progress } from './progress.js';

export const schedulerOptions = {
  after: duration('0e', 'Stop after this long, or at the first of several, as in 10e,5000u', {
    alias: 'a',
    several: true,
  }),
  'save-freq': duration('10000u', 'How often to save a checkpoint'),
  'valid-freq': duration('10000u', 'How often to validate'),
  ...learningRateOptions,
  ...displayOptions,
};

export type SchedulerOptions = Values<typeof schedulerOptions>;

/** What the graph group needs to run an update. */
export interface PlannedUpdate {
  updatesBefore: number;
  rate: number;
  seed: number;
}

/** Updates in a row that may be skipped before training stops. */
const MOST_SKIPPED = 10;

/**
 * Counts training and decides what is due. It counts an update when its jobs are handed out, so
 * decisions fall on whole updates and do not depend on timing. The log waits for each outcome.
 */
export class Scheduler {
  readonly saving: Period;
  readonly validating: Period;
  private readonly displaying: Period;
  private readonly display: Display;
  private readonly schedule: RateSchedule;
  private readonly limits: Duration[];
  /** Updates that are not yet in the weights, each with what is to be logged after it. */
  private readonly pending: { position: Position; actions: (() => void)[] }[] = [];
  private latest?: Position;
  /** The batches counted since the last update was planned. */
  private gathered = { epoch: 0, sentences: 0, batchSentences: 0 };
  private skippedInARow = 0;

  constructor(
    private readonly options: SchedulerOptions,
    readonly progress: Progress,
    private readonly logger: Logger,
  ) {
    this.saving = new Period(options['save-freq'], progress);
    this.validating = new Period(options['valid-freq'], progress);
    this.displaying = new Period(options['disp-freq'], progress);
    this.display = new Display(options, progress);
    this.schedule = rateSchedule(options);
    this.limits = options.after.split(',').map(durationOf);
    this.updateRate();
  }

  started(): void {
    this.logger.info('Training started');
    this.display.startClock();
  }

  keepGoing(): boolean {
    const done = completed(this.progress);
    return !this.limits.some(({ amount, unit }) => amount > 0 && done[unit] >= amount);
  }

  countBatch({ size }: Batch): void {
    const { progress } = this;
    progress['batches-epoch']++;
    progress.samples += size;
    const batchSentences = this.gathered.batchSentences + size;
    this.gathered = { epoch: progress.epochs, sentences: progress.samples, batchSentences };
  }

  /** Counts an update of the batches counted since the last one. */
  planUpdate(labels: number): PlannedUpdate {
    const { progress } = this;
    const plan = {
      updatesBefore: progress.batches,
      rate: progress.eta,
      seed: deriveSeed(progress.seed, 'update', progress.batches),
    };
    progress['prev-batches'] = progress.batches++;
    progress['prev-labels-total'] = progress['labels-total'];
    progress['prev-epochs'] = progress.epochs;
    progress['labels-total'] += labels;
    this.updateRate();

    this.latest = {
      ...this.gathered,
      update: progress.batches,
      labelsTotal: progress['labels-total'],
      batchLabels: labels,
      nextRate: progress.eta,
    };
    this.gathered.batchSentences = 0;
    this.pending.push({ position: this.latest, actions: [] });
    if (this.displaying.hasElapsed() || progress.batches <= this.options['disp-first']) {
      this.logCost();
    }
    return plan;
  }

  /** Takes the outcome of the oldest planned update. */
  report(outcome: Outcome): void {
    const { position, actions } = this.pending.shift()!;
    this.skippedInARow = outcome.skipped ? this.skippedInARow + 1 : 0;
    if (outcome.skipped) this.logger.warn(`Skipped update ${position.update}: it is not finite`);
    else this.display.add(position, outcome);
    if (this.skippedInARow === MOST_SKIPPED) {
      throw new Error(
        `Training diverged: ${MOST_SKIPPED} updates in a row were not finite. ` +
          'Lower learn-rate, or raise lr-warmup',
      );
    }
    for (const action of actions) action();
  }

  increaseEpoch(): void {
    const { progress } = this;
    const seen = `Seen ${withCommas(progress.samples)} samples`;
    progress.epochs++;
    progress.samples = progress['batches-epoch'] = 0;
    this.updateRate();
    if (this.displaying.hasElapsed()) this.logCost();
    const next = this.keepGoing() && `Starting epoch ${progress.epochs}`;
    this.inOrder(() => {
      this.logger.info(seen);
      if (next) this.logger.info(next);
    });
  }

  private updateRate(): void {
    const { progress } = this;
    const warmupStart = durationOf(progress['warmup-start']).amount;
    progress.eta = this.schedule(clockOf(progress), warmupStart) * progress['eta-factor'];
  }

  private logCost(): void {
    const position = this.latest;
    this.inOrder(() => {
      if (position && !this.display.isEmpty) this.logger.info(this.display.takeLine(position));
    });
  }

  /** Runs `action` once all updates planned so far have been reported. */
  private inOrder(action: () => void): void {
    const last = this.pending.at(-1);
    if (last) last.actions.push(action);
    else action();
  }
}

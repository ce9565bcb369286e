import type { Logger } from 'pino';
import { significant, sum, withCommas } from '../../common/numbers.js';
import { deriveSeed } from '../../common/random.js';
import { filterKeys } from '../../common/records.js';
import { type Duration, durationOf } from '../../config/duration.js';
import type { Values } from '../../config/option.js';
import type { Batch } from '../../data/batch.js';
import type { Emit, TrainingResult } from '../events.js';
import type { schedulerOptions } from '../options/schedule.js';
import { type Cooldown, cooldownOf, type DataExtent } from './cooldown.js';
import { CostLog, type UpdateCounts, type UpdateResult } from './cost-log.js';
import { type Bookmark, Coverage } from './coverage.js';
import { rateSchedule, type RateSchedule, requireRate } from './learning-rate.js';
import { Period } from './period.js';
import { clockOf, completed, type Progress } from './progress.js';
import { checkRateDecay, decaysOn, type Occasion } from './rate-decay.js';

type SchedulerOptions = Values<typeof schedulerOptions> & { 'early-stopping': number };

/** What the graph group needs to run an update. */
export interface PlannedUpdate {
  updatesBefore: number;
  rate: number;
  seed: number;
  resetsOptimizer: boolean;
  /** The number that `Coverage` has given its first batch. */
  firstBatch: number;
}

/** Why a run has ended, and how the log says so. */
export interface Ending {
  reason: TrainingResult['reason'];
  message: string;
}

/** What in the progress is counted when an update is reported, rather than when it is planned. */
const REPORTED = /^(cost|disp|(log-)?gradient-norm)-/;
const PLACE_IN_DATA = ['epochs', 'samples', 'position', 'batches-epoch', 'epoch-share'];
const MOST_LOGGED_LINES = 1000;

/** Updates in a row that may be skipped before training stops. */
const MOST_SKIPPED = 10;

export class Divergence extends Error {}

function listLines(lines: number[]): string {
  if (lines.length === 0) return '';
  const more = lines.length - MOST_LOGGED_LINES;
  return `. Corpus lines: ${lines.slice(0, MOST_LOGGED_LINES).join(' ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/**
 * Counts training and decides what is due. It counts an update when its jobs are handed out, so
 * decisions fall on whole updates and do not depend on timing. The log waits for each result.
 */
export class Scheduler {
  readonly saving: Period;
  readonly validating: Period;
  private readonly displaying: Period;
  private readonly warming: Period;
  private readonly costLog: CostLog;
  private readonly schedule: RateSchedule;
  private readonly cooldown: Cooldown;
  private readonly limits: (Duration & { option: string })[];
  /** Updates that are not yet in the weights, each with what is to be logged after it. */
  private readonly pending: {
    before: Bookmark;
    rate: number;
    epochShare: number;
    counts: UpdateCounts;
    actions: (() => void)[];
  }[] = [];
  private latest?: UpdateCounts;
  /** The batches counted since the last update was planned. */
  private gathered = { epoch: 0, sentences: 0, batchSentences: 0 };
  private gatheredShare = 0;
  private beforeGathered?: Bookmark;
  /** Gives the corpus's position after the last batch, if that is later than the progress says. */
  private positionOf?: () => string;
  private skippedInARow = 0;

  constructor(
    private readonly options: SchedulerOptions,
    readonly progress: Progress,
    private readonly logger: Logger,
    private readonly emit: Emit = () => {},
    readonly coverage = new Coverage(),
    private readonly data: DataExtent = {},
  ) {
    this.saving = new Period(options['save-freq'], progress);
    this.validating = new Period(options['valid-freq'], progress);
    this.displaying = new Period(options['disp-freq'], progress);
    this.costLog = new CostLog(options, progress, logger);
    this.schedule = rateSchedule(options);
    this.warming = new Period(options['lr-warmup-cycle'] ? options['lr-warmup'] : '0', progress);
    this.limits = [
      ...options.after.split(',').map((text) => ({ ...durationOf(text), option: 'after' })),
      { amount: options['after-epochs'], unit: 'e', option: 'after-epochs' },
      { amount: options['after-batches'], unit: 'u', option: 'after-batches' },
    ];
    this.cooldown = cooldownOf(options['lr-cooldown'], this.limits, data);
    checkRateDecay(options);
    const reloads = options['lr-warmup-at-reload'] && progress.batches > 0;
    if (reloads) this.restartWarmup();
    if (this.cooldown(progress) > 2 * progress['eta-cooldown']) this.extend();
    // A warm-up that restarted just before the save is not in the saved rate yet, and must not be in this one.
    const { amount, unit } = durationOf(progress['warmup-start']);
    if (reloads || amount === 0 || amount !== clockOf(progress)[unit]) this.updateRate();
  }

  started(): void {
    this.logger.info('Training started');
    this.costLog.startClock();
  }

  keepGoing(): boolean {
    return this.ending() === undefined;
  }

  /** Why training is over, if it is. */
  ending(): Ending | undefined {
    const { stalled } = this.progress;
    const patience = this.options['early-stopping'];
    if (patience > 0 && stalled >= patience && !this.isBoundForLaterEnd) {
      const message =
        `Stopping early: ${stalled} validations in a row had no new best, and early-stopping is ${patience}. ` +
        'To train on, raise that or add --valid-reset-stalled';
      return { reason: 'early-stopping', message };
    }
    const done = completed(this.progress);
    const limit = this.limits.find(({ amount, unit }) => amount > 0 && done[unit] >= amount);
    if (!limit) return undefined;
    const message = `Stopping: the run has reached ${limit.amount}${limit.unit}. To train on, raise "${limit.option}"`;
    return { reason: 'after', message };
  }

  /** Returns what is to be trained of the batch. After a failure, some or all may be in the weights already. */
  countBatch(batch: Batch): Batch | undefined {
    const { progress, positionOf, coverage } = this;
    const before = { progress: { ...progress }, positionOf, batch: coverage.batches };
    this.positionOf = batch.position?.bind(batch);
    progress['batches-epoch']++;
    progress.samples += batch.size;
    progress['epoch-share'] =
      batch.epochShare ?? Math.min(1, progress.samples / (this.epochSize ?? Infinity));
    const untrained = coverage.untrainedOf(batch, progress.epochs);
    if (!untrained) return undefined;
    coverage.handOut(untrained, progress.epochs, before);
    this.beforeGathered ??= before;
    const batchSentences = this.gathered.batchSentences + untrained.size;
    this.gathered = { epoch: progress.epochs, sentences: progress.samples, batchSentences };
    this.gatheredShare = progress['epoch-share'];
    return untrained;
  }

  /** The data is not what the epoch began with. No batch of this start may have been counted in it. */
  restartEpoch(): void {
    Object.assign(this.progress, {
      samples: 0,
      'batches-epoch': 0,
      'epoch-share': 0,
      position: '',
    });
    this.coverage.forget();
  }

  /** Counts an update of the batches counted since the last one. */
  planUpdate(labels: number): PlannedUpdate {
    const { progress } = this;
    const plan = {
      updatesBefore: progress.batches,
      rate: progress.eta,
      seed: deriveSeed(progress.seed, 'update', progress.batches),
      resetsOptimizer: progress.reset,
      firstBatch: this.beforeGathered!.batch,
    };
    progress.reset = false;
    progress['prev-batches'] = progress.batches++;
    progress['prev-labels-total'] = progress['labels-total'];
    progress['prev-epochs'] = progress.epochs;
    progress['labels-total'] += labels;
    this.advanceRate('batches');

    this.latest = {
      ...this.gathered,
      update: progress.batches,
      labelsTotal: progress['labels-total'],
      batchLabels: labels,
      nextRate: progress.eta,
    };
    this.gathered.batchSentences = 0;
    this.pending.push({
      before: this.beforeGathered!,
      rate: plan.rate,
      epochShare: this.gatheredShare,
      counts: this.latest,
      actions: [],
    });
    this.beforeGathered = undefined;
    if (this.displaying.hasElapsed() || progress.batches <= this.options['disp-first']) {
      this.logCost();
    }
    return plan;
  }

  /** Takes the result of the oldest planned update, and if it was skipped the corpus lines to blame. */
  report(result: UpdateResult, lines: number[] = []): void {
    const { counts, rate, epochShare, actions } = this.pending.shift()!;
    this.skippedInARow = result.skipped ? this.skippedInARow + 1 : 0;
    if (result.skipped)
      this.logger.warn(`Skipped update ${counts.update}: it is not finite${listLines(lines)}`);
    else this.costLog.add(counts, result);
    const { cost, gradientNorm, staleness, skipped } = result;
    this.emit('update', {
      update: counts.update,
      epoch: counts.epoch,
      cost: cost.sum / cost.count,
      labels: cost.labels,
      rate,
      gradientNorm: gradientNorm / cost.labels,
      staleness: sum(staleness) / staleness.length,
      skipped,
      done: this.shareDone(counts, epochShare),
      ...(cost.metrics?.length && { metrics: cost.metrics.map((total) => total / cost.count) }),
    });
    if (this.skippedInARow === MOST_SKIPPED) {
      throw this.divergence();
    }
    for (const action of actions) action();
  }

  /** Forgets the batches and updates that have not been reported. Nothing may be counted afterwards. */
  rollBack(): void {
    const before = this.pending[0]?.before ?? this.beforeGathered;
    if (!before) return;
    const planned = filterKeys(before.progress, (name) => !REPORTED.test(name));
    Object.assign(this.progress, planned);

    // The data may have to go further back than the count of updates.
    const { progress: first, positionOf } = this.coverage.rewind() ?? before;
    Object.assign(
      this.progress,
      filterKeys(first, (name) => PLACE_IN_DATA.includes(name)),
    );
    this.positionOf = positionOf;
    // An epoch that ends again decays the rate again.
    if (this.options['lr-decay-strategy'].startsWith('epoch'))
      this.progress['eta-factor'] = first['eta-factor'];
  }

  /** The progress with the position in the corpus, which is too costly to keep up to date. */
  progressToSave(): Progress {
    this.progress.position = this.positionOf?.() ?? this.progress.position;
    return this.progress;
  }

  /** Whether the last update could not be applied, so that the weights may be what is wrong. */
  get isDiverging(): boolean {
    return this.skippedInARow > 0;
  }

  divergence(): Divergence {
    const skipped = this.skippedInARow;
    const sign =
      skipped > 1
        ? `the last ${skipped} updates were not finite`
        : 'the weights give no finite cost';
    return new Divergence(
      `Training diverged: ${sign}, so the model was not saved. Lower learn-rate, or raise lr-warmup`,
    );
  }

  /** Takes the number of validations without a new best. */
  setStalled(stalled: number): void {
    const { progress } = this;
    const isWorse = stalled > progress.stalled;
    progress.stalled = stalled;
    progress['stalled-max'] = Math.max(progress['stalled-max'], stalled);
    if (isWorse) this.advanceRate('stalled');
  }

  /** `learn-rate` after any decay. The warm-up and the other schedules scale it. */
  get rate(): number {
    return this.options['learn-rate'] * this.progress['eta-factor'];
  }

  set rate(rate: number) {
    requireRate(rate, this.options['learn-rate']);
    this.progress['eta-factor'] = rate && rate / this.options['learn-rate'];
    this.updateRate();
    this.inOrder(() => this.logger.info(`Setting the learning rate to ${significant(rate)}`));
  }

  /** `position` is the corpus's before the next epoch. */
  increaseEpoch(isLast = false, position = ''): void {
    const { progress } = this;
    const seen = `Seen ${withCommas(progress.samples)} samples`;
    const ended = { epoch: progress.epochs++, examples: progress.samples };
    progress['epoch-size'] = progress.samples;
    progress.samples = progress['batches-epoch'] = progress['epoch-share'] = 0;
    progress.position = position;
    this.positionOf = undefined;
    if (this.displaying.hasElapsed()) this.logCost();
    const next = !isLast && this.keepGoing() && `Starting epoch ${progress.epochs}`;
    this.inOrder(() => {
      this.logger.info(seen);
      this.emit('epoch', ended);
      if (next) this.logger.info(next);
    });
    this.advanceRate('epoch');
  }

  /** The examples in an epoch, once that is known. */
  private get epochSize(): number | undefined {
    return this.data.size || this.progress['epoch-size'] || undefined;
  }

  /** By the limit that is nearest. */
  private shareDone(
    { update, labelsTotal, epoch }: UpdateCounts,
    epochShare: number,
  ): number | undefined {
    const ofEpoch = epochShare || Number.NaN;
    const done = { u: update, t: labelsTotal, e: epoch - 1 + ofEpoch };
    const shares = this.limits
      .map(({ amount, unit }) => done[unit] / amount)
      .filter(Number.isFinite);
    return shares.length > 0 ? Math.min(1, Math.max(...shares)) : undefined;
  }

  /** Sets the rate of the next update, after any decay that the occasion calls for. */
  private advanceRate(occasion: Occasion): void {
    const { progress, options } = this;
    const decays = decaysOn(occasion, progress, options);
    if (decays) progress['eta-factor'] *= options['lr-decay'];
    this.updateRate();
    if (this.warming.hasElapsed()) this.restartWarmup();
    if (!decays) return;

    const when = {
      epoch: `in epoch ${progress.epochs}`,
      batches: `after ${progress.batches} batches`,
      stalled: `after having stalled ${progress.stalled} time(s)`,
    };
    const message = `Decaying learning rate to ${significant(progress.eta)} ${when[occasion]}`;
    this.inOrder(() => this.logger.info(message));
    progress.reset = options['lr-decay-reset-optimizer'];
    if (options['lr-decay-repeat-warmup']) this.restartWarmup();
  }

  /** As in Marian, this shows in the rate from the next time that it is set. */
  private restartWarmup(now = clockOf(this.progress)): void {
    const { unit } = durationOf(this.options['lr-warmup']);
    this.progress['warmup-start'] = `${now[unit]}${unit}`;
  }

  /** For a resume that more than doubles what a cooldown had left of the rate. */
  private extend(): void {
    this.progress.extended = true;
    // As at the start of a run, where the epoch in progress counts towards the warm-up.
    this.restartWarmup(completed(this.progress));
    this.updateRate();
    const rises = durationOf(this.options['lr-warmup']).amount > 0 ? 'warms up' : 'jumps up';
    this.logger.info(`The rate had cooled down for an earlier end, so it ${rises} again`);
    if (this.isBoundForLaterEnd && this.options['early-stopping'] > 0)
      this.logger.info(
        'No effect from early-stopping: the model gets worse until the rate cools again',
      );
  }

  private get isBoundForLaterEnd(): boolean {
    return this.progress.extended && this.options['lr-cooldown'] > 0;
  }

  private updateRate(): void {
    const { progress } = this;
    const scheduled = this.schedule(clockOf(progress), durationOf(progress['warmup-start']));
    progress['eta-cooldown'] = this.cooldown(progress);
    progress.eta = scheduled * progress['eta-factor'] * progress['eta-cooldown'];
  }

  private logCost(): void {
    const counts = this.latest;
    if (counts) this.inOrder(() => this.costLog.writeLine(counts));
  }

  /** Runs `action` once all updates planned so far have been reported. */
  private inOrder(action: () => void): void {
    const last = this.pending.at(-1);
    if (last) last.actions.push(action);
    else action();
  }
}

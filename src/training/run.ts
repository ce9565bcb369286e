import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import { significant } from '../common/numbers.js';
import type { Fit } from '../data/batching.js';
import { Bests } from '../validation/bests.js';
import type { Candidate } from '../validation/validators.js';
import type { RunFiles } from './checkpoint.js';
import { fitToDevices } from './devices.js';
import type { GraphGroup } from './graph-group.js';
import type { Preparation } from './prepare.js';
import { formatProfile, Phase } from './profile.js';
import { Scheduler } from './scheduler.js';

export interface TrainingResult {
  /** Updates in the model, those before a resume included. */
  updates: number;
  /** The latest value of each validation metric. */
  metrics: Record<string, number>;
  /** Whether the signal ended training. The run can be resumed. */
  interrupted: boolean;
}

/** The training loop. */
export class Run {
  private readonly scheduler: Scheduler;
  private readonly bests: Bests;
  private readonly metrics: Record<string, number> = {};
  private validatedAt?: number;
  private fit?: Fit;
  /** The time of validating and saving, which a profile leaves out. */
  private pausedMilliseconds = 0;

  constructor(
    private readonly preparation: Preparation,
    private readonly group: GraphGroup,
    private readonly files: RunFiles,
    private readonly logger: Logger,
    private readonly signal?: AbortSignal,
  ) {
    const { options, progress, validators } = preparation;
    this.bests = new Bests(progress.validators, validators.metrics, options);
    progress.validator = validators.metrics[0] ?? '';
    progress.stalled = this.bests.stalled;
    this.scheduler = new Scheduler(options, progress, logger);
    group.setScheduler(this.scheduler);
  }

  async toEnd(): Promise<TrainingResult> {
    const { group, scheduler, logger } = this;
    const { options, corpus, progress } = this.preparation;
    if (options['mini-batch-fit'])
      this.fit = await fitToDevices(group, corpus.files, options, logger);
    scheduler.started();
    const [began, updatesBefore] = [performance.now(), progress.batches];
    while (this.keepGoing()) {
      await this.trainEpoch();
      if (corpus.isStream) break;
    }
    await group.flush();
    await group.drain();
    if (scheduler.isDiverging) throw scheduler.divergence();
    if (options.profile)
      this.logProfile(performance.now() - began, progress.batches - updatesBefore);

    const interrupted = this.signal?.aborted === true && scheduler.keepGoing();
    logger.info(interrupted ? 'Training interrupted (via signal).' : 'Training finished');
    // Running a finished job again changes nothing.
    if (progress.batches > updatesBefore || updatesBefore === 0) {
      const validates = !interrupted && this.validatedAt !== progress.batches;
      await this.saveAndValidate({ saves: true, keeps: scheduler.saving.hasElapsed(), validates });
    }
    return { updates: progress.batches, metrics: this.metrics, interrupted };
  }

  /** A signal waits for the update to be whole, so that a resumed run makes the same updates. */
  private keepGoing(): boolean {
    return this.scheduler.keepGoing() && !(this.signal?.aborted && this.group.isBetweenUpdates);
  }

  private async trainEpoch(): Promise<void> {
    const { group, scheduler, signal, fit } = this;
    const { corpus, progress } = this.preparation;
    const pass = {
      seed: progress.seed,
      epoch: progress.epochs,
      skip: progress.samples,
      fit,
      signal,
    };
    try {
      let asked = performance.now();
      for await (const batch of corpus.batches(pass)) {
        group.stopwatch.add(Phase.data, (performance.now() - asked) / 1000);
        await group.update(batch);
        await this.doWhatIsDue();
        if (!this.keepGoing()) return;
        asked = performance.now();
      }
    } catch (error) {
      // The signal has ended a wait for standard input.
      if (signal?.aborted && error === signal.reason) return;
      throw error;
    }
    scheduler.increaseEpoch(corpus.isStream);
    await this.doWhatIsDue();
  }

  /** Only between updates, and not at the end, which has a validation and a save of its own. */
  private async doWhatIsDue(): Promise<void> {
    const { group, scheduler } = this;
    if (!group.isBetweenUpdates || !scheduler.keepGoing()) return;
    const [validates, saves] = [scheduler.validating.hasElapsed(), scheduler.saving.hasElapsed()];
    if (!validates && !saves) return;
    await group.drain();
    const began = performance.now();
    if (scheduler.isDiverging)
      this.logger.warn('Not validating or saving: the last update was not finite');
    else await this.saveAndValidate({ saves, keeps: saves, validates });
    this.pausedMilliseconds += performance.now() - began;
  }

  /** Saving comes first, as in Marian: a validation script may read the model, or go wrong. */
  private async saveAndValidate(
    due: Record<'saves' | 'keeps' | 'validates', boolean>,
  ): Promise<void> {
    const { options, progress } = this.preparation;
    if (due.saves) await this.save(due.keeps);
    if (!due.validates) return;
    await this.validate();
    if (due.saves) await this.files.writeProgress(options.model, progress);
  }

  private logProfile(milliseconds: number, updates: number): void {
    if (updates === 0) return;
    const seconds = ((milliseconds - this.pausedMilliseconds) / 1000) * this.group.setup.devices;
    for (const line of formatProfile(this.group.stopwatch.take(), seconds, updates))
      this.logger.info(`[profile] ${line}`);
  }

  private async validate(): Promise<void> {
    const { group, logger } = this;
    const { options, progress, validators } = this.preparation;
    const { epochs: E, batches: U, 'batches-epoch': B, 'labels-total': T } = progress;
    const saveAs = async (suffix: string): Promise<void> =>
      group.save(({ smoothed }) =>
        this.files.writeModel(`${options.model}.${suffix}.npz`, smoothed),
      );
    const candidate: Candidate = {
      ask: (queries) => group.evaluate(queries),
      counts: { E, U, B, T },
      saveForScript: () => saveAs('dev'),
      log: (line) => logger.info(line),
    };
    for await (const measurement of validators.measure(candidate)) {
      const { metric } = measurement;
      if ('failure' in measurement) {
        logger.warn(`No value for ${metric}: ${messageOf(measurement.failure)}`);
        continue;
      }
      const { isBest, verdict } = this.bests.record(
        metric,
        (this.metrics[metric] = measurement.value),
      );
      logger.info(
        `[valid] Ep. ${E} : Up. ${U} : ${metric} : ${significant(measurement.value)} : ${verdict}`,
      );
      if (isBest && options['keep-best']) await saveAs(`best-${metric}`);
    }
    this.validatedAt = U;
    this.scheduler.setStalled(this.bests.stalled);
  }

  private async save(keepsIteration: boolean): Promise<void> {
    const { options, progress } = this.preparation;
    this.logger.info(`Saving model to ${options.model}`);
    await this.group.save(async (state) => {
      await this.files.writeCheckpoint(options.model, state, progress);
      if (keepsIteration) await this.files.keepIteration(state, progress);
    });
  }
}

import { messageOf } from '../common/errors.js';
import { withCommas } from '../common/numbers.js';
import type { Fit } from '../data/batching.js';
import type { NpyArray } from '../io/npz.js';
import { flatKernels } from '../optimizers/kernels.js';
import { Coverage, TRAINED_AHEAD } from './schedule/coverage.js';
import type { ValidationEvent, ValidationFailure } from './events.js';
import type { GroupState } from './graph-group/graph-group.js';
import { formatProfile, Phase } from './logging/profile.js';
import { wasSavedWithOther } from './checkpoint/saved-inputs.js';
import { Divergence, type Ending, Scheduler } from './schedule/scheduler.js';
import { type RunContext, Validations } from './validation/runner.js';

export interface TrainingResult {
  /** Updates in the model, those before a resume included. */
  updates: number;
  /** The latest value of each validation metric. */
  metrics: Record<string, number>;
  /** The same scores, each with the update and the epoch that it belongs to. */
  scores: Record<string, ValidationEvent>;
  /** Each time that a metric gave no score. */
  failures: ValidationFailure[];
  /** Why training ended. */
  reason: Ending['reason'];
  /** Whether the signal ended training. The run can be resumed. */
  interrupted: boolean;
}

/** Of a run that was stopped before it could start. @internal */
export function stoppedResult(updates: number): TrainingResult {
  return { updates, metrics: {}, scores: {}, failures: [], reason: 'signal', interrupted: true };
}

const SIGNAL: Ending = { reason: 'signal', message: 'Training interrupted (via signal).' };
const END_OF_DATA: Ending = {
  reason: 'end-of-data',
  message: 'Stopping: the data has ended, and cannot be read again',
};

/** The training loop. @internal */
export class Run {
  private readonly scheduler: Scheduler;
  private readonly validations: Validations;
  /** The update of the checkpoint on disk. */
  private savedAt: number;
  /** Stays set if saving fails, which trying again would not mend. */
  private isSaving = false;
  private fit?: Fit;
  /** The time of validating and saving, which a profile leaves out. */
  private pausedMilliseconds = 0;

  /** `trainedAhead` is the checkpoint's array of that name. */
  constructor(
    private readonly context: RunContext,
    trainedAhead?: NpyArray,
  ) {
    const { task, progress, group, logger, emit } = context;
    this.validations = new Validations(context);
    this.savedAt = progress.batches;
    this.scheduler = new Scheduler(
      task.options,
      progress,
      logger,
      emit,
      new Coverage(trainedAhead),
    );
    this.scheduler.epochSize = task.data.size;
    group.setScheduler(this.scheduler);
  }

  /** Whatever goes wrong, what has been trained is saved if it can be. */
  async toEnd(): Promise<TrainingResult> {
    try {
      return this.resultOf(await this.train());
    } catch (error) {
      if (!this.isSaving && !(error instanceof Divergence)) await this.salvage();
      throw error;
    } finally {
      await this.validations.close();
    }
  }

  private resultOf({ reason }: Ending): TrainingResult {
    const { progress, logger } = this.context;
    const { scores, failures } = this.validations;
    for (const metric of new Set(failures.map((failure) => failure.metric)))
      if (!scores[metric]) logger.warn(`${metric} has failed at every validation`);
    return {
      updates: progress.batches,
      metrics: Object.fromEntries(Object.values(scores).map((each) => [each.metric, each.value])),
      scores,
      failures,
      reason,
      interrupted: reason === 'signal' || progress['validation-due'],
    };
  }

  private async train(): Promise<Ending> {
    const { scheduler } = this;
    const { task, progress, group, logger, signal } = this.context;
    this.fit = await task.fit?.(group);
    await this.checkPosition();
    if (progress.samples === 0) progress.position = task.data.startPosition();
    await this.validations.forgetOutdatedBests();
    scheduler.started();
    // The metrics may have been taken out since.
    progress['validation-due'] &&= this.validations.isWanted;
    if (progress['validation-due']) await this.validate(false);
    const [began, before] = [performance.now(), { ...progress }];
    while (this.keepGoing()) {
      await this.trainEpoch();
      if (task.data.isStream) break;
    }
    await group.flush();
    await group.drain();
    if (task.options.profile)
      this.logProfile(performance.now() - began, progress.batches - before.batches);
    await this.finishValidation();

    const ending = scheduler.ending() ?? (signal.aborted ? SIGNAL : END_OF_DATA);
    const interrupted = ending === SIGNAL;
    // Running a finished job again changes nothing.
    const hasMoved = progress.batches > before.batches || progress.epochs > before.epochs;
    const validates = hasMoved && !interrupted && (await this.oweValidation());
    if (!(await group.isSound())) throw scheduler.divergence();
    logger.info(ending.message);
    if (!interrupted) logger.info('Training finished');
    if (hasMoved) await group.save((state) => this.save(state, scheduler.saving.hasElapsed()));
    if (validates) await this.validate(false);
    return ending;
  }

  /** Without a position, an epoch goes on by skipping examples. That is right only for the same data. */
  private async checkPosition(): Promise<void> {
    const { task, progress, logger } = this.context;
    const { options, data } = task;
    if (options['no-restore-corpus']) return this.scheduler.restartEpoch();
    if (progress.samples === 0 || options['model-module']) return;
    const hasChanged = progress.position
      ? data.startPosition() === ''
      : progress.samples > (data.size ?? Infinity) ||
        (await wasSavedWithOther('train-sets', options));
    if (hasChanged) {
      logger.warn(`[data] The corpus has changed, so epoch ${progress.epochs} starts afresh`);
      this.scheduler.restartEpoch();
    } else if (!progress.position) {
      logger.info(
        `[data] Skipping the ${withCommas(progress.samples)} sentences that this epoch has trained. ` +
          'If the text is new, add --no-restore-corpus',
      );
    }
  }

  /** A signal waits for the update to be whole, so that a resumed run makes the same updates. */
  private keepGoing(): boolean {
    const { signal, group } = this.context;
    return this.scheduler.keepGoing() && !(signal.aborted && group.isBetweenUpdates);
  }

  private async trainEpoch(): Promise<void> {
    const { task, progress, group, signal } = this.context;
    const { seed, epochs: epoch, samples: skip, position } = progress;
    try {
      let asked = performance.now();
      for await (const batch of task.data.batches({
        seed,
        epoch,
        skip,
        position,
        fit: this.fit,
        onRestart: () => this.scheduler.restartEpoch(),
        signal,
      })) {
        group.stopwatch.add(Phase.data, (performance.now() - asked) / 1000);
        await group.update(batch);
        await this.doWhatIsDue();
        if (!this.keepGoing()) return;
        asked = performance.now();
      }
    } catch (error) {
      // The signal has ended a wait for the corpus.
      if (signal.aborted && error === signal.reason) return group.putBack();
      throw error;
    }
    this.scheduler.increaseEpoch(task.data.isStream, task.data.startPosition());
    await this.doWhatIsDue();
  }

  /** Only between updates, and not at the end, which has a validation and a save of its own. */
  private async doWhatIsDue(): Promise<void> {
    const { scheduler } = this;
    const { task, progress, group, logger } = this.context;
    if (!group.isBetweenUpdates) return;
    if (this.validations.hasEnded) await this.finishValidation();
    if (!scheduler.keepGoing()) return;
    const [isTime, saves] = [scheduler.validating.hasElapsed(), scheduler.saving.hasElapsed()];
    const validates = isTime && (await this.oweValidation());
    if (!validates && !saves) return;
    await group.drain();
    const began = performance.now();
    if (await group.isSound()) {
      // Saving comes first, as in Marian: a validation script may read the model, or go wrong.
      // A hook runs in this process and can end it, so there is always a save before one.
      if (saves || this.validations.hooks.length > 0)
        await group.save((state) => this.save(state, saves));
      if (validates) await this.validate(task.options['valid-async']);
    } else {
      logger.warn('Not validating or saving: the weights give no finite cost');
      if (validates) progress['validation-due'] = false;
    }
    this.pausedMilliseconds += performance.now() - began;
  }

  /** Whether these weights need a validation. From now on a checkpoint says so, in case the run ends first. */
  private async oweValidation(): Promise<boolean> {
    const { progress } = this.context;
    await this.finishValidation();
    const isOwed = this.validations.isWanted && progress['validated-at'] !== progress.batches;
    progress['validation-due'] ||= isOwed;
    return isOwed;
  }

  private async validate(inBackground: boolean): Promise<void> {
    await this.validations.begin(inBackground);
    if (!inBackground) await this.finishValidation();
  }

  private async finishValidation(): Promise<void> {
    const { task, progress, files } = this.context;
    if (!(await this.validations.finish())) return;
    this.scheduler.setStalled(this.validations.bests.stalled);
    progress['validation-due'] = false;
    if (this.savedAt === progress.batches) await files.writeProgress(task.options.model, progress);
  }

  private logProfile(milliseconds: number, updates: number): void {
    if (updates === 0) return;
    const { group, logger } = this.context;
    const seconds = ((milliseconds - this.pausedMilliseconds) / 1000) * group.devices;
    for (const line of formatProfile(group.stopwatch.take(), seconds, updates))
      logger.info(`[profile] ${line}`);
  }

  private async save(state: GroupState, keepsIteration: boolean): Promise<void> {
    const { task, files, logger, emit } = this.context;
    const { model } = task.options;
    const progress = this.scheduler.progressToSave();
    if (!Number.isFinite(flatKernels().sumOfSquares(state.weights)))
      throw this.scheduler.divergence();
    const ahead = this.scheduler.coverage.savedIn(progress.epochs);
    if (ahead) state.optimizer.set(TRAINED_AHEAD, ahead);
    logger.info(`Saving model to ${model}`);
    this.isSaving = true;
    // First, since a run that resumes the checkpoint would not make it.
    if (keepsIteration) await files.keepIteration(state, progress);
    await files.writeCheckpoint(model, state, progress);
    [this.isSaving, this.savedAt] = [false, progress.batches];
    emit('checkpoint', { model, update: progress.batches });
  }

  private async salvage(): Promise<void> {
    const { progress, group, logger } = this.context;
    if (progress.batches === this.savedAt) return;
    try {
      await group.salvage(async (state) => {
        if (progress.batches > this.savedAt) await this.save(state, false);
      });
    } catch (error) {
      logger.warn(`Could not save: ${messageOf(error)}`);
    }
  }
}

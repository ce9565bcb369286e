import { withMemoryAdvice } from '../backends/out-of-memory.js';
import { messageOf } from '../common/errors.js';
import { withCommas } from '../common/numbers.js';
import type { Fit } from '../data/batching.js';
import { flatKernels } from '../optimizers/kernels.js';
import { wasSavedWithOther } from './checkpoint/saved-inputs.js';
import type { TrainedState } from './checkpoint/write.js';
import type { TrainingResult } from './events.js';
import { dataThreads } from './graph-group/settings.js';
import { formatProfile, Phase } from './logging/profile.js';
import { TRAINED_AHEAD } from './schedule/coverage.js';
import { epochOfWeights } from './schedule/progress.js';
import { Divergence, type Ending, type Scheduler } from './schedule/scheduler.js';
import type { RunControls } from './tasks/supervisor.js';
import { type RunContext, ValidationRunner } from './validation/runner.js';

const SIGNAL: Ending = { reason: 'signal', message: 'Training interrupted (via signal).' };
const CALLBACK: Ending = { reason: 'callback', message: 'Stopping: a callback has asked for that' };
const END_OF_DATA: Ending = {
  reason: 'end-of-data',
  message: 'Stopping: the data has ended, and cannot be read again',
};

/** The training loop: it feeds batches to the graph group, and saves and validates when that is due. */
export class TrainingRun {
  private readonly validations: ValidationRunner;
  /** The update of the checkpoint on disk. */
  private savedAt: number;
  /** Stays set if saving fails, which trying again would not mend. */
  private isSaving = false;
  /** Sizes the batches, with `mini-batch-fit`. */
  private fit?: Fit;
  /** The time of validating and saving, which a profile leaves out. */
  private pausedMilliseconds = 0;

  constructor(
    private readonly context: RunContext,
    private readonly scheduler: Scheduler,
  ) {
    this.validations = new ValidationRunner(context, scheduler);
    this.savedAt = context.progress.batches;
  }

  /** Whatever goes wrong, what has been trained is saved if it can be. */
  async toEnd(): Promise<TrainingResult> {
    const remedy = `${this.context.task.memoryRemedy}, and raise optimizer-delay to keep the size of an update`;
    try {
      return this.resultOf(await withMemoryAdvice('training', remedy, () => this.train()));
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
      best: this.validations.bestScores(),
      failures,
      reason,
      interrupted: reason === 'signal' || progress['validation-due'],
    };
  }

  private async train(): Promise<Ending> {
    const { scheduler } = this;
    const { task, progress, group, setup, logger, signal } = this.context;
    this.fit = await task.fit?.(group, setup);
    await task.checkStart?.((queries) => group.evaluate(queries));
    await this.checkPosition();
    if (progress.samples === 0) progress.position = task.data.startPosition();
    await this.validations.forgetOutdatedBests();
    // The metrics may have been taken out since.
    progress['validation-due'] &&= this.validations.isWanted;
    // Never in the background: no checkpoint of later weights may lack the score of the start.
    if (progress['validation-due']) await this.validate(false);
    const { supervisor } = task;
    await supervisor?.start(this.controls());
    scheduler.started();
    const began = performance.now();
    const before = { ...progress };
    while (this.keepGoing()) {
      await supervisor?.beginEpoch();
      await this.trainEpoch();
      await supervisor?.endEpoch();
      if (task.data.isStream) break;
    }
    await group.flush();
    await group.drain();
    if (task.options.profile)
      this.logProfile(performance.now() - began, progress.batches - before.batches);
    await this.finishValidation();

    const ending =
      scheduler.ending() ??
      (supervisor?.hasStopped ? CALLBACK : signal.aborted ? SIGNAL : END_OF_DATA);
    const interrupted = ending === SIGNAL;
    // Running a finished job again changes nothing.
    const hasMoved = progress.batches > before.batches || progress.epochs > before.epochs;
    const validates = hasMoved && !interrupted && (await this.oweValidation());
    if (!(await group.hasFiniteWeights())) throw scheduler.divergence();
    supervisor?.receive(await group.currentState());
    logger.info(ending.message);
    if (!interrupted) logger.info('Training finished');
    if (!interrupted && epochOfWeights(progress) <= task.options['both-directions'])
      logger.warn(
        'The run has ended within "both-directions". The model needs some epochs in its own direction',
      );
    if (hasMoved) await this.save(await group.currentState(), scheduler.saving.hasElapsed());
    if (validates) await this.validate(false);
    this.validations.logGains();
    return ending;
  }

  private controls(): RunControls {
    const { scheduler } = this;
    const { progress, group, setup, hasOtherWeights } = this.context;
    return {
      layout: setup.layout,
      hasOtherWeights,
      progress,
      get rate() {
        return scheduler.rate;
      },
      set rate(rate) {
        scheduler.rate = rate;
      },
      async settle() {
        await group.flush();
        return group.currentState();
      },
      amendCheckpoint: () => this.amendCheckpoint(),
      validate: async () => {
        if (await this.oweValidation()) await this.validate(false);
      },
    };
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
    const { task, signal, group } = this.context;
    if (task.supervisor?.hasStopped) return false;
    return this.scheduler.keepGoing() && !(signal.aborted && group.isBetweenUpdates);
  }

  private async trainEpoch(): Promise<void> {
    const { task, progress, group, setup, signal } = this.context;
    const { seed, epochs: epoch, samples: skip, position } = progress;
    const onRestart = (): void => this.scheduler.restartEpoch();
    const hasGpus = setup.hardware.gpus.length > 0;
    const threads = dataThreads(task.options, { devices: group.devices, hasGpus });
    const batching = { fit: this.fit, slices: group.settings.jobsPerUpdate, threads };
    const pass = { seed, epoch, skip, position, ...batching, onRestart, signal };
    try {
      let asked = performance.now();
      for await (const batch of task.data.batches(pass)) {
        setup.stopwatch.add(Phase.data, (performance.now() - asked) / 1000);
        await task.supervisor?.beginBatch(batch);
        await group.update(batch);
        await task.supervisor?.endBatch();
        await this.doWhatIsDue();
        if (!this.keepGoing()) return;
        asked = performance.now();
      }
    } catch (error) {
      // The signal has ended a wait for the corpus.
      if (signal.aborted && error === signal.reason) return group.dropWaitingBatches();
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
    const isTime = scheduler.validating.hasElapsed();
    const saves = scheduler.saving.hasElapsed();
    const validates = isTime && (await this.oweValidation());
    if (!validates && !saves) return;
    await group.drain();
    const began = performance.now();
    if (await group.hasFiniteWeights()) {
      // Saving comes first, as in Marian: a validation script may read the model, or go wrong.
      // A hook runs in this process and can end it, so there is always a save before one.
      if (saves || this.validations.hooks.length > 0)
        await this.save(await group.currentState(), saves);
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
    const { progress } = this.context;
    if (!(await this.validations.finish())) return;
    this.scheduler.setStalled(this.validations.bests.stalled);
    progress['validation-due'] = false;
    await this.amendCheckpoint();
  }

  private async amendCheckpoint(): Promise<void> {
    const { task, progress, files } = this.context;
    // Before the first update there is no checkpoint to amend.
    if (progress.batches > 0 && this.savedAt === progress.batches)
      await files?.writeProgress(task.options.model, progress);
  }

  private logProfile(milliseconds: number, updates: number): void {
    if (updates === 0) return;
    const { group, setup, logger } = this.context;
    const seconds = ((milliseconds - this.pausedMilliseconds) / 1000) * group.devices;
    for (const line of formatProfile(setup.stopwatch.take(), seconds, updates))
      logger.info(`[profile] ${line}`);
  }

  private async save(state: TrainedState, keepsIteration: boolean): Promise<void> {
    const { task, files, logger, emit } = this.context;
    const { model } = task.options;
    const progress = this.scheduler.progressToSave();
    if (!Number.isFinite(flatKernels().sumOfSquares(state.weights)))
      throw this.scheduler.divergence();
    if (!files) return;
    // First, so that a save that fails costs a program nothing that it has trained.
    task.supervisor?.receive(state);
    const ahead = this.scheduler.coverage.savedIn(progress.epochs);
    if (ahead) state.optimizer.set(TRAINED_AHEAD, ahead);
    logger.info(`Saving model to ${model}`);
    this.isSaving = true;
    // First, since a run that resumes the checkpoint would not make it.
    if (keepsIteration) await files.keepIteration(state, progress);
    await files.writeCheckpoint(model, state, progress);
    this.isSaving = false;
    this.savedAt = progress.batches;
    emit('checkpoint', { model, update: progress.batches });
  }

  private async salvage(): Promise<void> {
    const { progress, group, logger } = this.context;
    if (progress.batches === this.savedAt) return;
    try {
      const state = await group.salvage();
      this.context.task.supervisor?.receive(state);
      if (progress.batches > this.savedAt) await this.save(state, false);
    } catch (error) {
      logger.warn(`Could not save: ${messageOf(error)}`);
    }
  }
}

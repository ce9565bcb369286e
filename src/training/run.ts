import type { Logger } from 'pino';
import { significant } from '../common/numbers.js';
import type { Corpus } from '../data/corpus.js';
import type { Ask } from '../translation/inference.js';
import { recordMeasurement } from '../validation/bests.js';
import type { Validators } from '../validation/validators.js';
import { keepIteration, writeCheckpoint } from './checkpoint.js';
import type { GraphGroup } from './graph-group.js';
import type { TrainingOptions } from './options.js';
import type { Preparation } from './prepare.js';
import type { Scheduler } from './scheduler.js';

export interface TrainingResult {
  /** Updates in the model, those before a resume included. */
  updates: number;
  /** The value of each validation metric for the saved model. */
  metrics: Record<string, number>;
}

/** The training loop. */
export class Run {
  private readonly options: TrainingOptions;
  private readonly corpus: Corpus;
  private readonly validators?: Validators;
  private readonly metrics: Record<string, number> = {};

  constructor(
    preparation: Preparation,
    private readonly group: GraphGroup,
    private readonly scheduler: Scheduler,
    private readonly logger: Logger,
  ) {
    ({ options: this.options, corpus: this.corpus, validators: this.validators } = preparation);
  }

  async toEnd(): Promise<TrainingResult> {
    const { group, scheduler } = this;
    scheduler.started();
    while (scheduler.keepGoing()) await this.trainEpoch();
    await group.flush();
    await group.drain();
    this.logger.info('Training finished');
    await this.validate();
    await this.save();
    return { updates: scheduler.progress.batches, metrics: this.metrics };
  }

  private async trainEpoch(): Promise<void> {
    const { group, scheduler } = this;
    const { seed, epochs, 'batches-epoch': done } = scheduler.progress;
    for await (const batch of this.corpus.batches(seed, epochs, done)) {
      await group.update(batch);
      await this.doWhatIsDue();
      if (!scheduler.keepGoing()) return;
    }
    scheduler.increaseEpoch();
    await this.doWhatIsDue();
  }

  /** Only between updates, and not at the end, which has a validation and a save of its own. */
  private async doWhatIsDue(): Promise<void> {
    const { group, scheduler, options } = this;
    if (!group.isBetweenUpdates || !scheduler.keepGoing()) return;
    if (scheduler.validating.hasElapsed()) await this.validate();
    if (scheduler.saving.hasElapsed()) {
      await this.save();
      if (!options.overwrite) await keepIteration(options.model, scheduler.progress.batches);
    }
  }

  private async validate(): Promise<void> {
    if (!this.validators) return;
    const { progress } = this.scheduler;
    const ask: Ask = (queries) => this.group.evaluate(queries);
    for await (const measurement of this.validators.measure(ask)) {
      const { metric, value } = measurement;
      const { verdict } = recordMeasurement(progress.validators, measurement);
      this.metrics[metric] = value;
      const where = `Ep. ${progress.epochs} : Up. ${progress.batches}`;
      this.logger.info(`[valid] ${where} : ${metric} : ${significant(value)} : ${verdict}`);
    }
  }

  private async save(): Promise<void> {
    const state = await this.group.save();
    this.logger.info(`Saving model to ${this.options.model}`);
    await writeCheckpoint(state, this.scheduler.progress, this.group.layout, this.options);
  }
}

// The validations of a run: measuring the weights, and what follows from the scores.
import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import type { Logger } from 'pino';
import { withMemoryAdvice } from '../../backends/out-of-memory.js';
import { messageOf } from '../../common/errors.js';
import { significant } from '../../common/numbers.js';
import { Turns } from '../../common/turns.js';
import { durationOf } from '../../config/duration.js';
import { Bests } from '../../validation/bests.js';
import type { NamedHook } from '../../validation/hooks.js';
import { type Measurement, measureWith } from '../../validation/measurement.js';
import { ProcessGroups } from '../../validation/process-groups.js';
import { runScript } from '../../validation/script.js';
import type { Candidate } from '../../validation/validators.js';
import { bestPath, scriptModelPath } from '../checkpoint/paths.js';
import { wasSavedWithOther } from '../checkpoint/saved-inputs.js';
import type { RunFiles } from '../checkpoint/write.js';
import type { BestScore, Emit, ValidationEvent, ValidationFailure } from '../events.js';
import type { GraphGroup } from '../graph-group/graph-group.js';
import { requireRate } from '../schedule/learning-rate.js';
import { epochOfWeights, type Progress } from '../schedule/progress.js';
import type { Scheduler } from '../schedule/scheduler.js';
import type { AskModel, Task } from '../tasks/task.js';
import type { RuntimeSetup } from '../workers/local-devices.js';
import { BackgroundModel } from './background-model.js';
import { ValidationCutoff } from './cutoff.js';
import { logGains } from './gains.js';

export interface RunContext {
  task: Task;
  progress: Progress;
  group: GraphGroup;
  setup: RuntimeSetup;
  /** Unless the run is in memory alone. */
  files?: RunFiles;
  /** Whether the weights came from a file. */
  hasOtherWeights: boolean;
  hooks: NamedHook[];
  logger: Logger;
  emit: Emit;
  signal: AbortSignal;
}

/** The smoothed weights of one update. */
interface ModelAtUpdate {
  progress: Progress;
  ask: AskModel;
  /** To be read only, and only until the validation is finished. */
  weights(): Promise<Float32Array>;
  /** What a hook has set the learning rate to. */
  newRate?: number;
}

/** A validation that is being measured, or waits to be recorded. */
interface OpenValidation {
  model: ModelAtUpdate;
  /** Nothing, if it was cut short. */
  result: Promise<Measurement[] | undefined>;
  hasEnded: boolean;
}

export class ValidationRunner {
  /** The latest score of each metric. */
  readonly scores: Record<string, ValidationEvent> = {};
  readonly failures: ValidationFailure[] = [];
  readonly bests: Bests;
  readonly metrics: string[];
  readonly hooks: NamedHook[];
  /** The metrics that have a direction, and so a best value. */
  private readonly ranked: string[];
  private readonly cutoff: ValidationCutoff;
  private readonly signal: AbortSignal;
  private readonly scripts = new ProcessGroups();
  private background?: BackgroundModel;
  private open?: OpenValidation;

  constructor(
    private readonly run: RunContext,
    private readonly scheduler: Pick<Scheduler, 'rate'>,
  ) {
    const { task, progress, logger } = run;
    this.hooks = durationOf(task.options['valid-freq']).amount > 0 ? run.hooks : [];
    this.metrics = [...(task.validators?.metrics ?? []), ...this.hooks.map(({ name }) => name)];
    const twice = this.metrics.find((metric, i) => this.metrics.indexOf(metric) < i);
    if (twice) throw new Error(`A hook cannot be named "${twice}": another metric is`);
    const lowerIsBetter = (metric: string): boolean | undefined =>
      this.hooks.find(({ name }) => name === metric)?.lowerIsBetter ??
      task.validators!.lowerIsBetter(metric);
    this.ranked = this.metrics.filter((metric) => lowerIsBetter(metric) !== undefined);
    for (const metric of this.metrics.filter((each) => !this.ranked.includes(each))) {
      const unranked = `${metric} has no best value until its function has "lowerIsBetter", true or false`;
      if (metric === this.metrics[0])
        throw new Error(`The first metric must have a direction: ${unranked}`);
      logger[task.options['keep-best'] ? 'warn' : 'info'](unranked);
    }
    this.bests = new Bests(progress.validators, this.ranked, task.options, lowerIsBetter);
    this.cutoff = new ValidationCutoff(run.signal);
    this.signal = this.cutoff.signal;
    progress.validator = this.metrics[0] ?? '';
  }

  get isWanted(): boolean {
    return this.metrics.length > 0;
  }

  /** Before training: forgets each best value that a new score cannot be compared with. */
  async forgetOutdatedBests(): Promise<void> {
    const { task, progress, logger } = this.run;
    const bases = progress['validation-basis'];
    for (const metric of this.ranked) {
      const hook = this.hooks.find(({ name }) => name === metric);
      const checksum = hook ? Number(hook.lowerIsBetter) : task.validators!.basisOf(metric);
      const readsCorpus = !hook && metric !== 'valid-script';
      const isOutdated =
        this.bests.hasBest(metric) &&
        (bases[metric]
          ? bases[metric].checksum !== checksum
          : readsCorpus &&
            (task.validators!.splitsUnspacedText?.(metric) ||
              (await wasSavedWithOther('valid-sets', task.options))));
      bases[metric] = {
        checksum,
        since:
          isOutdated || task.options['valid-reset-all']
            ? progress.batches
            : (bases[metric]?.since ?? 0),
      };
      if (isOutdated || task.options['valid-reset-all'])
        delete progress['validation-start'][metric];
      if (!isOutdated) continue;
      const what = hook ? 'its direction' : 'the validation set, or how it is measured,';
      logger.warn(`The best value of ${metric} starts afresh: ${what} has changed`);
      this.bests.reset(metric);
      progress['stalled-max'] = this.bests.stalled;
    }
    progress.stalled = this.bests.stalled;
  }

  get hasEnded(): boolean {
    return this.open?.hasEnded === true;
  }

  /** Starts to measure the weights as they are. Unless that is `inBackground`, they must stay so until `finish`. */
  async begin(inBackground: boolean): Promise<void> {
    const { group, setup, logger } = this.run;
    const background = inBackground
      ? (this.background ??= new BackgroundModel(setup, logger))
      : undefined;
    const smoothed = async (): Promise<Float32Array> => (await group.currentState()).smoothed;
    background?.setWeights(await smoothed());
    const turns = new Turns();
    const model: ModelAtUpdate = {
      progress: { ...this.run.progress },
      // A hook may ask many things at once, or go on asking after it has given its score.
      ask: <Query, Answer>(queries: Query[]) =>
        turns.take(async () => {
          if (open.hasEnded) throw new Error('The validation has ended');
          const answers = await withMemoryAdvice(
            'validating',
            'Lower valid-mini-batch or beam-size',
            () => (background ?? group).evaluate<Query, Answer>(queries, this.signal),
          );
          this.signal.throwIfAborted();
          return answers;
        }),
      weights: async () => background?.weights ?? smoothed(),
    };
    const result = this.measure(model).finally(() => {
      open.hasEnded = true;
      return turns.settled();
    });
    // Its failure is thrown by `finish`.
    result.catch(() => {});
    const open: OpenValidation = (this.open = { model, result, hasEnded: false });
  }

  /** Waits for the open validation, and returns whether there was one whose scores are now recorded. */
  async finish(): Promise<boolean> {
    const { open } = this;
    this.open = undefined;
    const measurements = await open?.result;
    if (!measurements) return false;
    for (const measurement of measurements) await this.record(measurement, open!.model);
    if (open!.model.newRate !== undefined) this.scheduler.rate = open!.model.newRate;
    this.run.progress['validated-at'] = open!.model.progress.batches;
    return true;
  }

  logGains(): void {
    const { task, progress, logger } = this.run;
    logGains(Object.keys(this.bestScores()), progress, task.options, logger);
  }

  bestScores(): Record<string, BestScore> {
    const { task, progress } = this.run;
    const scoreOf = (metric: string): BestScore => {
      const { kept = task.options['keep-best'], ...place } =
        progress['validation-best'][metric] ?? {};
      const file = bestPath(task.options.model, metric);
      const value = progress.validators[metric]['last-best'];
      return { value, ...place, ...(kept && existsSync(file) && { file }) };
    };
    const measured = this.ranked.filter((metric) => this.bests.hasBest(metric));
    return Object.fromEntries(measured.map((metric) => [metric, scoreOf(metric)]));
  }

  async close(): Promise<void> {
    this.cutoff.cut();
    await Promise.allSettled([this.open?.result]);
    await Promise.all([this.scripts.end(), this.background?.close()]);
  }

  /** All are measured before any is recorded, so that a signal leaves the validation wholly undone. */
  private async measure(model: ModelAtUpdate): Promise<Measurement[] | undefined> {
    const { task } = this.run;
    const { batches: U, 'batches-epoch': B, 'labels-total': T } = model.progress;
    const candidate: Candidate = {
      ask: model.ask,
      signal: this.signal,
      counts: { E: epochOfWeights(model.progress), U, B, T },
      saveForScript: () => this.saveAs(scriptModelPath(task.options.model), model),
      runScript: (metric, files) => this.runScript(metric, files),
    };
    const measurements: Measurement[] = [];
    this.cutoff.validationBegins();
    try {
      for await (const each of task.validators?.measure(candidate) ?? []) measurements.push(each);
      for (const hook of this.hooks) measurements.push(await this.runHook(hook, model));
    } catch (error) {
      if (!this.signal.aborted) throw error;
    }
    return this.signal.aborted ? undefined : measurements;
  }

  private async runScript(metric: string, files: string[]): Promise<Measurement> {
    const { task, logger } = this.run;
    const { 'valid-script-path': command, 'valid-script-args': args, tempdir } = task.options;
    const log = (line: string): void => logger.info(line);
    let running: Promise<number> | undefined;
    const score = (signal: AbortSignal): Promise<number> =>
      (running = runScript(command, [...args, ...files], {
        groups: this.scripts,
        tempdir,
        log,
        signal,
      }));
    const timeout = task.options['valid-timeout'];
    const measurement = await measureWith(metric, score, this.signal, timeout);
    // One that was given up has yet to be ended.
    await Promise.allSettled([running]);
    return measurement;
  }

  private async runHook({ name, score }: NamedHook, model: ModelAtUpdate): Promise<Measurement> {
    const { task, setup } = this.run;
    const { batches: updates, 'labels-total': labels } = model.progress;
    const flat = await model.weights();
    const copies = setup.layout.slots.map(({ name: tensor, shape, begin, end }) => [
      tensor,
      { shape: [...shape], data: flat.slice(begin, end) },
    ]);
    const context = {
      weights: Object.fromEntries(copies),
      progress: { epoch: epochOfWeights(model.progress), updates, labels },
      rate: model.newRate ?? this.scheduler.rate,
      setRate(rate: number): void {
        requireRate(rate, task.options['learn-rate']);
        model.newRate = rate;
      },
      ...task.hookTools(model.ask),
    };
    return measureWith(
      name,
      (signal) => this.cutoff.callHook(() => score({ ...context, signal })),
      this.signal,
      task.options['valid-timeout'],
    ).finally(() => this.cutoff.hookEnded());
  }

  private async record(measurement: Measurement, model: ModelAtUpdate): Promise<void> {
    const { logger, task, progress, emit } = this.run;
    const { metric } = measurement;
    const update = model.progress.batches;
    const epoch = epochOfWeights(model.progress);
    if ('failure' in measurement || Number.isNaN(measurement.value)) {
      const message = 'failure' in measurement ? messageOf(measurement.failure) : 'it is NaN';
      const failure = { metric, message, update, epoch };
      logger.warn(`No value for ${metric}: ${message}`);
      this.failures.push(failure);
      return emit('validationFailure', failure);
    }
    const { value } = measurement;
    const isRanked = this.ranked.includes(metric);
    const keepsBest = task.options['keep-best'] && isRanked;
    if (keepsBest && !this.bests.hasBest(metric)) await this.setOutdatedBestAside(metric);
    const { isBest, verdict } = isRanked
      ? this.bests.record(metric, value)
      : { isBest: false, verdict: 'not ranked' };
    if (isBest) progress['validation-best'][metric] = { update, epoch, kept: keepsBest };
    if (update === 0) progress['validation-start'][metric] = value;
    const event = { metric, value, isBest, update, epoch };
    this.scores[metric] = event;
    logger.info(
      event,
      `[valid] Ep. ${epoch} : Up. ${update} : ${metric} : ${significant(value)} : ${verdict}`,
    );
    if (isBest && keepsBest) await this.saveAs(bestPath(task.options.model, metric), model);
    emit('validation', event);
  }

  /** The best model on an earlier validation set may well be better than the first on this one. */
  private async setOutdatedBestAside(metric: string): Promise<void> {
    const { task, progress, logger } = this.run;
    const { since } = progress['validation-basis'][metric];
    const best = bestPath(task.options.model, metric);
    const aside = bestPath(task.options.model, `${metric}.until${since}`);
    if (since === 0 || !existsSync(best) || existsSync(aside)) return;
    await rename(best, aside);
    logger.info(`The earlier best model by ${metric} is now ${aside}`);
  }

  private async saveAs(file: string, model: ModelAtUpdate): Promise<void> {
    await this.run.files!.writeModel(file, await model.weights());
  }
}

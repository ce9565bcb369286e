// The validations of a run: measuring the weights, and what follows from the scores.
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import { significant } from '../common/numbers.js';
import { Turns } from '../common/turns.js';
import { durationOf } from '../config/duration.js';
import { Bests } from '../validation/bests.js';
import { type HookContext, type NamedHook, runHook } from '../validation/hooks.js';
import { type Candidate, isCost, type Measurement } from '../validation/validators.js';
import type { RunFiles } from './checkpoint.js';
import type { Emit } from './events.js';
import type { GraphGroup } from './graph-group.js';
import type { Progress } from './progress.js';
import { Snapshot } from './snapshot.js';
import type { AskModel, Subject } from './subject.js';

/** What the parts of a run share. */
export interface RunContext {
  subject: Subject;
  progress: Progress;
  group: GraphGroup;
  files: RunFiles;
  hooks: NamedHook[];
  logger: Logger;
  emit: Emit;
  signal: AbortSignal;
}

/** The smoothed weights of one update. */
interface Examinee {
  progress: Progress;
  ask: AskModel;
  lend<T>(use: (weights: Float32Array) => T | Promise<T>): Promise<T>;
}

/** A validation that is being measured, or waits to be recorded. */
interface Open {
  examinee: Examinee;
  /** Nothing, if it was cut short. */
  result: Promise<Measurement[] | undefined>;
  hasEnded: boolean;
}

export class Validations {
  /** The latest value of each metric. */
  readonly values: Record<string, number> = {};
  readonly bests: Bests;
  readonly isWanted: boolean;
  private readonly hooks: NamedHook[];
  private readonly closing = new AbortController();
  private readonly signal: AbortSignal;
  private snapshot?: Snapshot;
  private open?: Open;

  constructor(private readonly run: RunContext) {
    const { subject, progress } = run;
    this.hooks = durationOf(subject.options['valid-freq']).amount > 0 ? run.hooks : [];
    const metrics = [...(subject.validators?.metrics ?? []), ...this.hooks.map(({ name }) => name)];
    const lowerIsBetter = (metric: string): boolean =>
      isCost(metric) || this.hooks.some((hook) => hook.name === metric && hook.lowerIsBetter);
    this.bests = new Bests(progress.validators, metrics, subject.options, lowerIsBetter);
    this.isWanted = metrics.length > 0;
    this.signal = AbortSignal.any([run.signal, this.closing.signal]);
    progress.validator = metrics[0] ?? '';
    progress.stalled = this.bests.stalled;
  }

  get hasEnded(): boolean {
    return this.open?.hasEnded === true;
  }

  /** Starts to measure the weights as they are. Unless that is `onSnapshot`, they must stay so until `finish`. */
  async begin(onSnapshot: boolean): Promise<void> {
    const { group } = this.run;
    const snapshot = onSnapshot ? (this.snapshot ??= new Snapshot(group)) : undefined;
    await snapshot?.take();
    const turns = new Turns();
    const examinee: Examinee = {
      progress: { ...this.run.progress },
      // A hook may ask many things at once, or go on asking after it has given its score.
      ask: <Query, Answer>(queries: Query[]) =>
        turns.take(() => {
          if (open.hasEnded) throw new Error('The validation has ended');
          return snapshot
            ? snapshot.ask<Query, Answer>(queries, this.signal)
            : group.evaluate<Query, Answer>(queries, this.signal);
        }),
      lend: async (use) =>
        snapshot ? use(snapshot.weights) : group.save(({ smoothed }) => use(smoothed)),
    };
    const result = this.measure(examinee).finally(() => {
      open.hasEnded = true;
      return turns.settled();
    });
    // Its failure is thrown by `finish`.
    result.catch(() => {});
    const open: Open = (this.open = { examinee, result, hasEnded: false });
  }

  /** Waits for the open validation, and returns whether there was one whose scores are now recorded. */
  async finish(): Promise<boolean> {
    const { open } = this;
    this.open = undefined;
    const measurements = await open?.result;
    if (!measurements) return false;
    for (const measurement of measurements) await this.record(measurement, open!.examinee);
    this.run.progress['validated-at'] = open!.examinee.progress.batches;
    return true;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([this.open?.result]);
    await this.snapshot?.close();
  }

  /** All are measured before any is recorded, so that a signal leaves the validation wholly undone. */
  private async measure(examinee: Examinee): Promise<Measurement[] | undefined> {
    const { subject, logger } = this.run;
    const { signal } = this;
    const { epochs: E, batches: U, 'batches-epoch': B, 'labels-total': T } = examinee.progress;
    const candidate: Candidate = {
      ask: examinee.ask,
      counts: { E, U, B, T },
      saveForScript: () => this.saveAs('dev', examinee),
      log: (line) => logger.info(line),
      signal,
    };
    const measurements: Measurement[] = [];
    try {
      for await (const each of subject.validators?.measure(candidate) ?? [])
        measurements.push(each);
      for (const hook of this.hooks) {
        const weights = await examinee.lend((flat) => this.copiesOf(flat));
        const progress = { epoch: E, updates: U, labels: T };
        measurements.push(
          await runHook(hook, { weights, progress, signal, ...subject.hookTools(examinee.ask) }),
        );
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    return signal.aborted ? undefined : measurements;
  }

  private copiesOf(flat: Float32Array): HookContext['weights'] {
    const { slots } = this.run.group.layout;
    return Object.fromEntries(
      slots.map(({ name, shape, begin, end }) => [
        name,
        { shape: [...shape], data: flat.slice(begin, end) },
      ]),
    );
  }

  private async record(measurement: Measurement, examinee: Examinee): Promise<void> {
    const { logger, subject, emit } = this.run;
    const { metric } = measurement;
    if ('failure' in measurement)
      return logger.warn(`No value for ${metric}: ${messageOf(measurement.failure)}`);
    const value = (this.values[metric] = measurement.value);
    const { isBest, verdict } = this.bests.record(metric, value);
    const { epochs: epoch, batches: update } = examinee.progress;
    const event = { metric, value, isBest, update, epoch };
    logger.info(
      event,
      `[valid] Ep. ${epoch} : Up. ${update} : ${metric} : ${significant(value)} : ${verdict}`,
    );
    if (isBest && subject.options['keep-best']) await this.saveAs(`best-${metric}`, examinee);
    emit('validation', event);
  }

  private saveAs(suffix: string, examinee: Examinee): Promise<void> {
    const { files, subject } = this.run;
    return examinee.lend((weights) =>
      files.writeModel(`${subject.options.model}.${suffix}.npz`, weights),
    );
  }
}

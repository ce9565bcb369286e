import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { silentLogger } from '../common/logger.js';
import { resolveOptions } from '../config/resolve.js';
import { unsupportedInApi, unsupportedInTraining } from '../marian/unsupported.js';
import type { TrainingData } from '../models/custom/tensor-data.js';
import { withSavedConfig } from '../training/checkpoint/saved-options.js';
import type { TrainerEvents, TrainingResult } from '../training/events.js';
import { type TrainingOptions, trainingOptions } from '../training/options/all.js';
import { type Fitting, isOwnFile, settleFitOptions } from '../training/tasks/fitting.js';
import { train, type TrainingRequest } from '../training/train.js';
import type { ValidationHook } from '../validation/hooks.js';
import { builtInMetrics } from '../validation/options.js';
import { rawOptions } from './options.js';

/** The options of `graphgroup train`, under the same names. `config` lists YAML files of more. */
export type TrainerOptions = Partial<TrainingOptions>;

/** What a config cannot hold. */
export interface TrainerExtras {
  /** Without one, nothing is logged. */
  logger?: Logger;
  /** The batches of the model that `model-module` names. */
  data?: TrainingData;
  /** Batches of the same form, on which validation measures its loss and its compiled metrics. */
  validationData?: TrainingData;
  /** @internal */
  fitting?: Fitting;
  /** More metrics for validation, by name. */
  hooks?: Record<string, ValidationHook>;
}

/** Trains a model, or resumes the one that the option `model` names. */
export class Trainer extends EventEmitter<TrainerEvents> {
  readonly #setup: Omit<TrainingRequest, 'events' | 'signal'>;
  readonly #closing = new AbortController();
  readonly #runs = new Set<Promise<unknown>>();

  /** `options` may be YAML text. Throws if one is unknown or has an impossible value. */
  constructor(options: TrainerOptions | string, extras: TrainerExtras = {}) {
    super();
    const { logger = silentLogger(), data, validationData, fitting, hooks = {} } = extras;
    const unsupported = { ...unsupportedInTraining, ...unsupportedInApi };
    const raw = rawOptions(options);
    // `fit` has no default model, and the object that has been trained into a file brings its own optimizer.
    const resumable =
      fitting && (raw.model === undefined || isOwnFile(fitting, raw.model))
        ? raw
        : withSavedConfig(raw);
    const resolved = resolveOptions(trainingOptions, resumable, unsupported);
    const { values } = resolved;
    if (fitting) settleFitOptions(resolved, fitting);
    if (!values['model-module']) {
      builtInMetrics(values);
      const [name] =
        Object.entries({ data, validationData }).find(([, given]) => given !== undefined) ?? [];
      if (name)
        throw new Error(
          `"${name}" is for a custom model: name that with the option "model-module"`,
        );
    }
    this.#setup = { options: resolved, data, validationData, fitting, hooks, logger };
  }

  /** Resolves when the model is saved and all threads have stopped. `signal` ends training early. */
  async train({ signal }: { signal?: AbortSignal } = {}): Promise<TrainingResult> {
    if (this.#closing.signal.aborted) throw new Error('The trainer has been closed');
    const { options, logger } = this.#setup;
    for (const note of options.notes) logger.info(note);
    const stopping = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
    const run = train({ ...this.#setup, events: this, signal: stopping });
    this.#runs.add(run);
    return run.finally(() => this.#runs.delete(run));
  }

  /** Ends any training as its signal would, and waits for that. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#runs);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

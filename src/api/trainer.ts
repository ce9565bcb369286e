import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { silentLogger } from '../common/logger.js';
import { resolveOptions } from '../config/resolve.js';
import type { TrainingData } from '../data/tensor-data.js';
import { requireSeparateFiles } from '../io/file-uses.js';
import { unsupportedInApi, unsupportedInTraining } from '../marian/unsupported.js';
import { withModelClaimed } from '../training/claim-model.js';
import type { Emit, TrainerEvents } from '../training/events.js';
import { type TrainingOptions, trainingOptions, withSavedConfig } from '../training/options.js';
import { onRanks } from '../training/ranks/on-ranks.js';
import { filesOfRun } from '../training/run-file-uses.js';
import type { TrainingResult } from '../training/run.js';
import { Start, type StartSetup } from '../training/start.js';
import type { ValidationHook } from '../validation/hooks.js';
import { withTensorBoard } from '../watching/tensorboard.js';
import { rawOptions } from './options.js';

/** The options of `graphgroup train`, under the same names. `config` lists YAML files of more. */
export type TrainerOptions = Partial<TrainingOptions>;

/** What a config cannot hold. */
export interface TrainerExtras {
  /** Without one, nothing is logged. */
  logger?: Logger;
  /** The batches of the model that `model-module` names. */
  data?: TrainingData;
  /** More metrics for validation, by name. */
  hooks?: Record<string, ValidationHook>;
}

/** Trains a model, or resumes the one that the option `model` names. */
export class Trainer extends EventEmitter<TrainerEvents> {
  readonly #setup: Omit<StartSetup, 'signal'>;
  readonly #closing = new AbortController();
  readonly #runs = new Set<Promise<unknown>>();

  /** `options` may be YAML text. Throws if one is unknown or has an impossible value. */
  constructor(
    options: TrainerOptions | string,
    { logger = silentLogger(), data, hooks = {} }: TrainerExtras = {},
  ) {
    super();
    const unsupported = { ...unsupportedInTraining, ...unsupportedInApi };
    const resolved = resolveOptions(
      trainingOptions,
      withSavedConfig(rawOptions(options)),
      unsupported,
    );
    if (data !== undefined && !resolved.values['model-module'])
      throw new Error('"data" is for a custom model: name that with the option "model-module"');
    this.#setup = { options: resolved, data, hooks, logger, emit: this.emit.bind(this) as Emit };
  }

  /** Resolves when the model is saved and all threads have stopped. `signal` ends training early. */
  async train({ signal }: { signal?: AbortSignal } = {}): Promise<TrainingResult> {
    if (this.#closing.signal.aborted) throw new Error('The trainer has been closed');
    const { options, hooks, logger } = this.#setup;
    for (const note of options.notes) logger.info(note);
    const stopping = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
    const run = onRanks(
      { options: options.values, logger, signal: stopping },
      (leader, anyStopping) => {
        requireSeparateFiles(filesOfRun(options.values, options.configs, Object.keys(hooks)));
        const start = new Start({ ...this.#setup, leader, signal: anyStopping });
        return withModelClaimed(options.values.model, logger, () =>
          withTensorBoard(options.values.tensorboard, this, logger, () => start.train()),
        );
      },
    );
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

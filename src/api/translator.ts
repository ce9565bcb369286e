import type { Logger } from 'pino';
import { silentLogger } from '../common/logger.js';
import type { Values } from '../config/option.js';
import { resolveOptions } from '../config/resolve.js';
import { unsupportedInApi, unsupportedInTranslation } from '../marian/unsupported.js';
import { detailsOf, type TranslatedLine } from '../translation/details.js';
import { encodeGiven } from '../translation/given-lines.js';
import { idleInTranslation, idleInTranslator } from '../translation/idle-options.js';
import type { EncodedLine } from '../translation/line-by-line.js';
import { InferencePool, type LoadedModel } from '../translation/loaded-model.js';
import { detailOptions, translationOptions } from '../translation/options.js';
import { orThrow, requireTranslationModel, wantedBy } from '../translation/translate-lines.js';
import { weightsOf } from '../translation/translate.js';
import { TranslationQueue } from '../translation/translation-queue.js';
import { rawOptions } from './options.js';

type Options = Values<typeof translationOptions>;

export interface TranslateOptions {
  /** Aborting it rejects the call with the signal's reason, and drops the lines that still wait. */
  signal?: AbortSignal;
}

/** An option that a call leaves out has the value that `Translator.load` was given. */
export interface DetailOptions extends TranslateOptions {
  /** Give all beam-size translations of each line, not only the best. */
  'n-best'?: boolean;
  /** The attention weights (soft), and each token's strongest link (hard) or the links above a threshold. */
  alignment?: 'soft' | 'hard' | number | '';
}

/** The options of `graphgroup translate`, but for those on its input. Word scores need no option. */
export type TranslatorOptions = Partial<
  Omit<Options, 'input' | 'alignment' | 'word-scores' | 'tsv' | 'input-types'>
> &
  Pick<DetailOptions, 'alignment'>;

/** A trained model or an ensemble, on threads that stay until it is closed. Calls may overlap. */
export class Translator {
  readonly #pool: InferencePool<Options>;
  readonly #model: LoadedModel<Options>;
  readonly #queue: TranslationQueue;
  readonly #logger: Logger;
  readonly #calls = new Set<Promise<unknown>>();
  #isClosed = false;
  /** Of all calls so far. Sampling numbers lines through the calls, so that a line given again gets a new sample. */
  #linesGiven = 0;

  /** `options` may be YAML text. Training writes a config for this, model.npz.decoder.yml. */
  static async load(
    options: TranslatorOptions | string,
    { logger = silentLogger() }: { logger?: Logger } = {},
  ): Promise<Translator> {
    const unsupported = { ...unsupportedInTranslation, ...unsupportedInApi };
    const { values, given, notes } = resolveOptions(
      translationOptions,
      rawOptions(options),
      unsupported,
    );
    for (const note of notes) logger.info(note);
    const weights = weightsOf(values);
    const pool = new InferencePool(values, logger);
    try {
      const model = await pool.load(values.models, given);
      requireTranslationModel(model);
      for (const note of idleInTranslator(values)) logger.info(note);
      // Any call may ask for scores, as n-best does.
      for (const note of idleInTranslation({ ...model.options, 'n-best': true }, model))
        logger.info(note);
      return new Translator(pool, model, new TranslationQueue(model, weights), logger);
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  private constructor(
    pool: InferencePool<Options>,
    model: LoadedModel<Options>,
    queue: TranslationQueue,
    logger: Logger,
  ) {
    this.#pool = pool;
    this.#model = model;
    this.#queue = queue;
    this.#logger = logger;
  }

  /** The best translation of each line. It rejects if any line cannot be used. */
  translate(lines: readonly string[], options: TranslateOptions = {}): Promise<string[]> {
    return this.#call(async () => {
      const { signal, ...others } = options;
      const [other] = Object.keys(others);
      if (other !== undefined)
        throw new Error(
          `translate takes only "signal", not "${other}". For n-best or alignment, use translateDetailed`,
        );
      const encoded = (await this.#encode(lines, signal)).map(orThrow);
      const results = await this.#queue.translate(encoded, {}, signal);
      return results.map((result) => orThrow(result)[0].text);
    });
  }

  /** Each line's translations with their scores. A line that cannot be used has an `error` instead. */
  translateDetailed(
    lines: readonly string[],
    options: DetailOptions = {},
  ): Promise<TranslatedLine[]> {
    return this.#call(async () => {
      const { signal, ...others } = options;
      const { vocabularies, options: loaded } = this.#model;
      const details = { ...loaded, ...resolveOptions(detailOptions, others).given };
      const encoded = await this.#encode(lines, signal);
      const results = await this.#queue.translate(encoded, wantedBy(details), signal);
      return results.map((result, i) =>
        detailsOf(encoded[i], result, vocabularies, details.alignment),
      );
    });
  }

  /** Waits for the calls so far, and stops the threads. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.#calls);
    await this.#queue.settled();
    await this.#pool.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #encode(lines: readonly string[], signal?: AbortSignal): Promise<(EncodedLine | Error)[]> {
    if (signal !== undefined && !(signal instanceof AbortSignal))
      throw new Error('"signal" must be an AbortSignal, such as the signal of an AbortController');
    const first = this.#linesGiven;
    if (Array.isArray(lines)) this.#linesGiven += lines.length;
    const origin = { logger: this.#logger, signal };
    const encoded = await encodeGiven(lines, this.#model, this.#model.options, origin);
    return encoded.map((each) =>
      each instanceof Error ? each : { ...each, line: first + each.line },
    );
  }

  async #call<T>(work: () => Promise<T>): Promise<T> {
    if (this.#isClosed) throw new Error('The translator has been closed');
    const call = work();
    this.#calls.add(call);
    try {
      return await call;
    } finally {
      this.#calls.delete(call);
    }
  }
}

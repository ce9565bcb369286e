import type { Logger } from 'pino';
import { silentLogger } from '../common/logger.js';
import type { Values } from '../config/option.js';
import { resolveOptions } from '../config/resolve.js';
import { unsupportedInApi, unsupportedInTranslation } from '../marian/unsupported.js';
import { detailsOf, type TranslatedLine } from '../translation/details.js';
import { idleInTranslation, idleInTranslator } from '../translation/idle-options.js';
import { InferencePool, type LoadedModel } from '../translation/loaded-model.js';
import { detailOptions, translationOptions } from '../translation/options.js';
import { requireOneBest, TextTranslator } from '../translation/text-translator.js';
import { orThrow, requireTranslationModel, wantedBy } from '../translation/translate-lines.js';
import { weightsOf } from '../translation/translate.js';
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

function requireSignal(signal: unknown): void {
  if (signal !== undefined && !(signal instanceof AbortSignal))
    throw new Error('"signal" must be an AbortSignal, such as the signal of an AbortController');
}

/** A trained model or an ensemble, on threads that stay until it is closed. Calls may overlap. */
export class Translator {
  readonly #pool: InferencePool<Options>;
  readonly #model: LoadedModel<Options>;
  readonly #texts: TextTranslator;
  readonly #calls = new Set<Promise<unknown>>();
  #isClosed = false;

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
    requireOneBest(values, wantedBy(values));
    const pool = new InferencePool(values, logger);
    try {
      const model = await pool.load(values.models, given);
      requireTranslationModel(model);
      for (const note of idleInTranslator(values)) logger.info(note);
      // Any call may ask for scores, as n-best does.
      for (const note of idleInTranslation({ ...model.options, 'n-best': true }, model))
        logger.info(note);
      return new Translator(pool, model, new TextTranslator(model, weights, logger));
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  private constructor(
    pool: InferencePool<Options>,
    model: LoadedModel<Options>,
    texts: TextTranslator,
  ) {
    this.#pool = pool;
    this.#model = model;
    this.#texts = texts;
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
      requireSignal(signal);
      const { results } = await this.#texts.translate(lines, { signal, failsEarly: true });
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
      requireSignal(signal);
      const request = { wanted: wantedBy(details), signal };
      const { lines: encoded, results } = await this.#texts.translate(lines, request);
      return results.map((result, i) =>
        detailsOf(encoded[i], result, vocabularies, details.alignment),
      );
    });
  }

  /** Waits for the calls so far, and stops the threads. */
  async close(): Promise<void> {
    const isFirst = !this.#isClosed;
    this.#isClosed = true;
    await Promise.allSettled(this.#calls);
    await this.#texts.queue.settled();
    if (isFirst) this.#texts.lost.report();
    await this.#pool.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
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

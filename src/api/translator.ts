import type { Logger } from 'pino';
import { silentLogger } from '../common/logger.js';
import { Turns } from '../common/turns.js';
import type { Values } from '../config/option.js';
import { resolveOptions } from '../config/resolve.js';
import { unsupportedInApi, unsupportedInTranslation } from '../marian/unsupported.js';
import { idleInTranslation, idleInTranslator } from '../translation/idle-options.js';
import { InferencePool } from '../translation/loaded-model.js';
import { translationOptions } from '../translation/options.js';
import { translateLines } from '../translation/translate-lines.js';
import { weightsOf } from '../translation/translate.js';
import { rawOptions } from './options.js';

/** The options of `graphgroup translate`, but for those on its input and output. */
export type TranslatorOptions = Partial<
  Omit<
    Values<typeof translationOptions>,
    'input' | 'n-best' | 'alignment' | 'word-scores' | 'tsv' | 'input-types'
  >
>;

type Pool = InferencePool<Values<typeof translationOptions>>;

/** A trained model or an ensemble, on threads that stay until it is closed. */
export class Translator {
  readonly #pool: Pool;
  readonly #translate: (lines: string[]) => Promise<string[]>;
  /** Calls are answered one after another, since each uses all the threads. */
  readonly #turns = new Turns();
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
    const pool = new InferencePool(values, logger);
    try {
      const model = await pool.load(values.models, given);
      for (const note of idleInTranslator(values)) logger.info(note);
      for (const note of idleInTranslation({ ...model.options, 'n-best': false }, model))
        logger.info(note);
      return new Translator(pool, (lines) =>
        translateLines(lines, model, model.options, { logger, weights }),
      );
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  private constructor(pool: Pool, translate: (lines: string[]) => Promise<string[]>) {
    this.#pool = pool;
    this.#translate = translate;
  }

  /** The best translation of each line. */
  async translate(lines: string[]): Promise<string[]> {
    if (this.#isClosed) throw new Error('The translator has been closed');
    return this.#turns.take(() => this.#translate(lines));
  }

  /** Waits for the calls so far, and stops the threads. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#turns.settled();
    await this.#pool.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

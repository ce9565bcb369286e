import type { Logger } from 'pino';
import { mapAhead } from '../common/map-ahead.js';
import { withCommas } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import type { Resolved } from '../config/resolve.js';
import { isTmx } from '../data/options.js';
import type { CorpusFiles } from '../data/rows.js';
import { isReadOnce } from '../io/lines.js';
import { sideCount } from '../models/transformer/architecture.js';
import { formatTranslation } from './format.js';
import { GroupProgress } from './group-progress.js';
import { idleInTranslation } from './idle-options.js';
import { fullGroups } from './input-groups.js';
import { inputFiles, type InputLine, readInputLines } from './input-lines.js';
import { encodeInput, UnusableLines } from './line-by-line.js';
import { InferencePool, type LoadedModel } from './loaded-model.js';
import type { translationOptions } from './options.js';
import { BATCHES_PER_WORKER, OrderedQueue } from './ordered-queue.js';
import { requireOneBest, TextTranslator } from './text-translator.js';
import { wantedBy } from './translate-lines.js';

type Options = Values<typeof translationOptions>;

export function weightsOf({ models, weights }: Pick<Options, 'models' | 'weights'>): number[] {
  if (models.length === 0) throw new Error('Option "models" is needed: give -m model.npz');
  if (weights.length === 0) return models.map(() => 1);
  if (weights.length === models.length) return weights;
  throw new Error(`Option "weights" needs one value for each of ${models.length} models`);
}

/** What has been counted of the lines so far. A job keeps it, to end as an unbroken run would. */
export interface Tally {
  lines: number;
  unusable: number;
  /** The message for the first line that could not be used. */
  firstUnusable?: string;
  /** Lines whose translation has fewer sentences. */
  shortened: number;
}

/** A group's lines of output, and the tally with it. */
export interface TranslatedGroup {
  output: string[];
  tally: Tally;
}

interface Continuation {
  tally?: Tally;
  /** Into how many batches a small group is cut at least. */
  shares: number;
  /** Hears of work as it is done. `lines` counts from the start of the input. */
  onProgress(lines: number, newWords: number): void;
  signal: AbortSignal;
}

/** A command's input, and the model that translates it. */
export class InputTranslation {
  static async open(
    { values, given }: Resolved<typeof translationOptions>,
    logger: Logger,
  ): Promise<InputTranslation> {
    // Fails before the threads start.
    weightsOf(values);
    requireOneBest(values, wantedBy(values));
    const files = inputFiles('input', values.input, values['force-decode'] ? 2 : 1, values, logger);
    if (values.input.some(isTmx))
      throw new Error(
        'translate takes plain text. To translate the sources of a .tmx, use evaluate with --translations',
      );
    const pool = new InferencePool(values, logger);
    try {
      const model = await pool.load(values.models, given);
      if (sideCount(model.architecture) === 1) {
        throw new Error(`${values.models[0]} is a language model: use graphgroup score`);
      }
      for (const note of idleInTranslation(model.options, model)) logger.info(note);
      return new InputTranslation(files, model, pool, logger);
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  private constructor(
    private readonly files: CorpusFiles,
    readonly model: LoadedModel<Options>,
    private readonly pool: InferencePool<Options>,
    private readonly logger: Logger,
  ) {}

  get workers(): number {
    return this.pool.size;
  }

  /** In the order of the input, as they are ready. Later groups are read and translated meanwhile. */
  async *groups(job?: Continuation): AsyncGenerator<TranslatedGroup> {
    const { model, logger } = this;
    const { options } = model;
    const weights = weightsOf(options);
    const queue = new OrderedQueue(model, weights, job?.shares ?? this.workers);
    const translator = new TextTranslator(model, weights, logger);
    const unusable = new UnusableLines(logger);
    const tally = job?.tally;
    if (tally) {
      unusable.restore(tally.lines, tally.unusable, tally.firstUnusable);
      translator.lost.count = tally.shortened;
    }
    const progress = new GroupProgress(unusable.lines, job?.onProgress);
    queue.onBatch = (batch) => progress.finish(batch);
    const stop = (): void => queue.stop(job?.signal.reason);
    job?.signal.addEventListener('abort', stop);

    const began = performance.now();
    const encoded = encodeInput(this.inputGroups(job), model, options, logger, (inputs) =>
      translator.encode(inputs, job?.signal),
    );
    const translated = mapAhead(
      encoded,
      async ({ inputs, lines }) => {
        progress.begin(lines);
        return {
          inputs,
          results: await translator.search(lines, wantedBy(options), undefined, queue),
        };
      },
      // Enough for every worker while the oldest group ends, and one that is being encoded.
      2 + Math.ceil((BATCHES_PER_WORKER * this.workers) / options['maxi-batch']),
    );
    try {
      for await (const { inputs, results } of translated) {
        translator.checkForLoss(inputs, results);
        unusable.record(results);
        const output: string[] = [];
        for (const [i, result] of results.entries()) {
          for (const each of result instanceof Error ? [result] : result)
            output.push(formatTranslation(inputs[i].line, each, options));
        }
        const { lines, count, first: firstUnusable } = unusable;
        const shortened = translator.lost.count;
        yield { output, tally: { lines, unusable: count, firstUnusable, shortened } };
      }
    } finally {
      job?.signal.removeEventListener('abort', stop);
      queue.stop(new Error('The translation has ended'));
    }
    translator.lost.report();
    const seconds = ((performance.now() - began) / 1000).toFixed(5);
    logger.info(`Total time: ${seconds}s wall, for ${withCommas(progress.words)} source words`);
  }

  close(): Promise<void> {
    return this.pool.close();
  }

  /** A pipe's lines are answered as they come. */
  private inputGroups(job?: Continuation): AsyncGenerator<InputLine[]> {
    const { options } = this.model;
    const chunks = readInputLines(this.files, options.tsv, this.logger);
    if (this.files.paths.some(isReadOnce)) return chunks;
    return fullGroups(chunks, {
      size: options['mini-batch'] * options['maxi-batch'],
      from: job?.tally?.lines,
      dropsRest: job !== undefined,
      signal: job?.signal,
    });
  }
}

/** For the end of the input. */
export function requireAllUsable(tally: Tally | undefined, logger: Logger): void {
  const unusable = new UnusableLines(logger);
  if (tally) unusable.restore(tally.lines, tally.unusable, tally.firstUnusable);
  unusable.requireNone('and got an empty translation');
}

/**
 * The lines of output, in the order of the input, in groups as they are ready. If any line could not
 * be used, it fails after the last group.
 */
export async function* translate(
  options: Resolved<typeof translationOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  const translation = await InputTranslation.open(options, logger);
  let tally: Tally | undefined;
  try {
    for await (const group of translation.groups()) {
      tally = group.tally;
      yield group.output;
    }
  } finally {
    await translation.close();
  }
  requireAllUsable(tally, logger);
}

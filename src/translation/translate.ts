import type { Logger } from 'pino';
import { significant, withCommas } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import type { Resolved } from '../config/resolve.js';
import { isTmx } from '../data/options.js';
import { sideCount } from '../models/transformer/architecture.js';
import { idleInTranslation } from './idle-options.js';
import { inputFiles, readInputLines } from './input-lines.js';
import { encodeInput, formatAlignment, NO_SCORE, UnusableLines, usableOf } from './line-by-line.js';
import { InferencePool } from './loaded-model.js';
import type { translationOptions } from './options.js';
import { requireOneBest, TextTranslator } from './text-translator.js';
import { type Translation, wantedBy } from './translate-lines.js';

type Options = Values<typeof translationOptions>;

/** A line that cannot be used has the same fields as the others, so that scripts keep their place. */
function formatTranslation(line: number, result: Translation | Error, options: Options): string {
  const found = result instanceof Error ? undefined : result;
  const fields = [found?.text ?? ''];
  if (options.alignment) fields.push(formatAlignment(found?.alignment ?? [], options.alignment));
  if (options['word-scores']) {
    const scores = found?.wordScores.map((score) => score.toFixed(5)) ?? [NO_SCORE];
    fields.push(`WordScores= ${scores.join(' ')}`);
  }
  if (!options['n-best']) return fields.join(' ||| ');
  const features = found?.features.map(significant) ?? options.models.map(() => NO_SCORE);
  const breakdown = features.map((feature, model) => `F${model}= ${feature}`).join(' ');
  return [line, ...fields, breakdown, found ? significant(found.score) : NO_SCORE].join(' ||| ');
}

export function weightsOf({ models, weights }: Pick<Options, 'models' | 'weights'>): number[] {
  if (models.length === 0) throw new Error('Option "models" is needed: give -m model.npz');
  if (weights.length === 0) return models.map(() => 1);
  if (weights.length === models.length) return weights;
  throw new Error(`Option "weights" needs one value for each of ${models.length} models`);
}

/**
 * The lines of output, in the order of the input, in groups as they are ready. If any line could not
 * be used, it fails after the last group.
 */
export async function* translate(
  { values, given }: Resolved<typeof translationOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  // Fails before the threads start.
  const weights = weightsOf(values);
  requireOneBest(values, wantedBy(values));
  const files = inputFiles('input', values.input, values['force-decode'] ? 2 : 1, values, logger);
  if (values.input.some(isTmx))
    throw new Error(
      'translate takes plain text. To translate the sources of a .tmx, use evaluate with --translations',
    );
  const unusable = new UnusableLines(logger);
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load(values.models, given);
    if (sideCount(model.architecture) === 1) {
      throw new Error(`${values.models[0]} is a language model: use graphgroup score`);
    }
    for (const note of idleInTranslation(model.options, model)) logger.info(note);
    const { options } = model;
    const translator = new TextTranslator(model, weights, logger);
    const began = performance.now();
    const groups = readInputLines(files, values.tsv, logger);
    let words = 0;
    const encoded = encodeInput(groups, model, options, logger, (each) => translator.encode(each));
    for await (const { inputs, lines } of encoded) {
      const results = await translator.search(lines, wantedBy(values));
      translator.checkForLoss(inputs, results);
      unusable.record(results);
      for (const { sides } of usableOf(lines)) words += sides[0].length;
      yield inputs.flatMap(({ line }, i) =>
        [results[i]].flat().map((result) => formatTranslation(line, result, values)),
      );
    }
    translator.lost.report();
    const seconds = (performance.now() - began) / 1000;
    logger.info(`Total time: ${seconds.toFixed(5)}s wall, for ${withCommas(words)} source words`);
  } finally {
    await pool.close();
  }
  unusable.requireNone('and got an empty translation');
}

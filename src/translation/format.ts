// The lines that `graphgroup translate` prints.
import { significant } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { formatAlignment, NO_SCORE } from './line-by-line.js';
import type { translationOptions } from './options.js';
import type { Translation } from './translate-lines.js';

type Options = Values<typeof translationOptions>;

/** A line that cannot be used has the same fields as the others, so that scripts keep their place. */
export function formatTranslation(
  line: number,
  result: Translation | Error,
  options: Options,
): string {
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

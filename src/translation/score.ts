import type { Logger } from 'pino';
import { significant, sum } from '../common/numbers.js';
import { idleNotes } from '../config/idle.js';
import type { Values } from '../config/option.js';
import type { Resolved } from '../config/resolve.js';
import { withLanguages } from '../data/tmx-languages.js';
import { costAs, totalsOf } from '../models/cost.js';
import { sideCount } from '../models/transformer/architecture.js';
import type { SentenceScore } from '../models/transformer/transformer.js';
import { scoreExamples } from './inference.js';
import { inputFiles, type InputLine, readInputLines } from './input-lines.js';
import {
  answerUsable,
  encodeInput,
  formatAlignment,
  NO_SCORE,
  UnusableLines,
  usableOf,
} from './line-by-line.js';
import { InferencePool } from './loaded-model.js';
import { addFeature, readNBestLines } from './n-best-list.js';
import { ownScoringOptions, type scoringOptions } from './options.js';

type Options = Values<typeof scoringOptions>;

/** A line that cannot be used has the same fields as the others, so that scripts keep their place. */
function formatScore(
  { entry }: InputLine,
  result: SentenceScore | Error,
  options: Options,
): string {
  const found = result instanceof Error ? undefined : result;
  const extras: string[] = [];
  if (options.alignment) extras.push(formatAlignment(found?.alignment ?? [], options.alignment));
  if (options['word-scores']) {
    const scores = found?.costs.map((cost) => significant(-cost)) ?? [NO_SCORE];
    extras.push(`WordScores= ${scores.join(' ')}`);
  }
  const total = found && -sum(found.costs) / (options.normalize ? found.costs.length : 1);
  if (entry === undefined) return [total?.toFixed(6) ?? NO_SCORE, ...extras].join(' ||| ');
  const feature = total === undefined ? NO_SCORE : significant(total);
  return addFeature(entry, `${options['n-best-feature']}= ${feature}`, extras);
}

function checkOutput(options: Options, sides: number): void {
  if (options.summary && (options['word-scores'] || options.alignment)) {
    throw new Error(
      'Option "summary" prints no sentences, so it excludes word-scores and alignment',
    );
  }
  if (options.alignment && sides === 1)
    throw new Error('A language model has no source for "alignment"');
}

/**
 * The log-probability of each target sentence, in groups of lines as they are ready. If any line could
 * not be used, it fails after the last group.
 */
export async function* score(
  { values, given }: Resolved<typeof scoringOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  let totals = totalsOf([]);
  const unusable = new UnusableLines(logger);
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load([values.model], given);
    const sides = sideCount(model.architecture);
    checkOutput(values, sides);
    const named = inputFiles('train-sets', values['train-sets'], sides, values, logger);
    const files = await withLanguages(named, values.languages, logger);
    if (files.languages && values['n-best'])
      throw new Error(`Option "n-best" needs an n-best list, but ${files.paths[0]} is TMX`);
    for (const note of idleNotes(ownScoringOptions, values, { ...values, ...model }))
      logger.info(note);
    const groups = values['n-best']
      ? readNBestLines(files)
      : readInputLines(files, values.tsv, logger);
    for await (const { inputs, lines } of encodeInput(groups, model, model.options, logger)) {
      const results = await answerUsable(
        lines,
        (usable) => scoreExamples(model.ask, usable, values, values.alignment !== ''),
        ({ costs }) => costs,
      );
      unusable.record(results);
      totals = totalsOf(usableOf(results), totals);
      if (!values.summary) yield inputs.map((input, i) => formatScore(input, results[i], values));
    }
  } finally {
    await pool.close();
  }
  // A total of the other lines would pass for that of the whole text.
  if (unusable.count > 0 && values.summary) yield [NO_SCORE];
  unusable.requireNone(
    values.summary ? `so the summary is ${NO_SCORE}` : `and got the score ${NO_SCORE}`,
  );
  const counts = `Total sentences ${totals.sentences} : Total words ${totals.labels}`;
  logger.info(`Total log probs ${significant(totals.sum)} : ${counts}`);
  if (!values.summary) return;
  if (totals.sentences === 0) throw new Error('There is no text, so there is no summary');
  yield [significant(costAs(values.summary, totals))];
}

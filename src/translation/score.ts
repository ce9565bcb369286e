import type { Logger } from 'pino';
import { significant, sum } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import type { Resolved } from '../config/resolve.js';
import type { Example } from '../data/examples.js';
import { UnknownWords } from '../data/unknown-words.js';
import { regroup } from '../io/groups.js';
import { costAs } from '../models/cost.js';
import { sideCount } from '../models/transformer/options.js';
import type { SentenceScore } from '../models/transformer/transformer.js';
import { idleInScoring } from './idle-options.js';
import { scoreExamples } from './inference.js';
import { inputFiles, type InputLine, readInputLines } from './input-lines.js';
import {
  answerUsable,
  encodeWithin,
  faultOfScores,
  formatAlignment,
  NO_SCORE,
  UnusableLines,
} from './line-by-line.js';
import { InferencePool, type LoadedModel } from './loaded-model.js';
import { addFeature, readNBestLines } from './n-best-list.js';
import type { scoringOptions } from './options.js';

type Options = Values<typeof scoringOptions>;

/** The score of each line, or why it has none. */
async function scoreLines(
  inputs: InputLine[],
  examples: (Example | Error)[],
  model: LoadedModel,
  options: Options,
): Promise<(SentenceScore | Error)[]> {
  const scores = await answerUsable(examples, (usable: Example[]) =>
    scoreExamples(model.ask, usable, options, options.alignment !== ''),
  );
  return scores.map((found, i) =>
    found instanceof Error ? found : (faultOfScores(found.costs, inputs[i]) ?? found),
  );
}

/** A line that cannot be used has the same fields as the others, so that scripts keep their place. */
function formatScore(
  { entry }: InputLine,
  outcome: SentenceScore | Error,
  options: Options,
): string {
  const found = outcome instanceof Error ? undefined : outcome;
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
  const totals = { sum: 0, labels: 0, sentences: 0 };
  const unusable = new UnusableLines(logger);
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load([values.model], given);
    const sides = sideCount(model.architecture);
    checkOutput(values, sides);
    const files = inputFiles('train-sets', values['train-sets'], sides, values, logger);
    for (const note of idleInScoring(values)) logger.info(note);
    const unknown = new UnknownWords(model.vocabularies, values.vocabs);
    const groups = values['n-best']
      ? readNBestLines(files)
      : readInputLines(files, values.tsv, logger);
    for await (const inputs of regroup(groups, values['mini-batch'] * values['maxi-batch'])) {
      const examples = inputs.map((input) => encodeWithin(input, model, values, logger));
      unknown.count(examples.filter((example): example is Example => !(example instanceof Error)));
      const outcomes = await scoreLines(inputs, examples, model, values);
      unusable.record(outcomes);
      for (const outcome of outcomes) {
        if (outcome instanceof Error) continue;
        totals.sum += sum(outcome.costs);
        totals.labels += outcome.costs.length;
        totals.sentences++;
      }
      if (!values.summary) yield inputs.map((input, i) => formatScore(input, outcomes[i], values));
    }
    unknown.report('the input', logger);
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

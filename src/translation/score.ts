import type { Logger } from 'pino';
import { significant, sum } from '../common/numbers.js';
import { choice, flag, list, path, text, type Values } from '../config/option.js';
import { configOptions, type Resolved } from '../config/resolve.js';
import { batchingOptions } from '../data/batching.js';
import { type CorpusFiles, corpusFiles, readRows, type Row } from '../data/rows.js';
import { regroup } from '../io/groups.js';
import { architectureOptions, sideCount } from '../models/transformer/options.js';
import type { SentenceScore } from '../models/transformer/transformer.js';
import { COST_TYPES, costAs } from '../validation/cost.js';
import { scoreExamples } from './inference.js';
import { encodeWithin, formatAlignment, lineOptions, requireFinite } from './line-by-line.js';
import { InferencePool, loadingOptions } from './loaded-model.js';
import { addFeature, readNBestRows } from './n-best-list.js';

export const scoringOptions = {
  ...configOptions,
  model: path('model.npz', 'The model', { alias: 'm' }),
  'train-sets': list(
    path('', 'The text to score: a source file and a target file', { alias: 't' }),
  ),
  normalize: flag(false, 'Divide each score by the length of its target', { alias: 'n' }),
  summary: choice(['', ...COST_TYPES], '', 'Print one cost for the whole text instead', {
    implicit: 'cross-entropy',
  }),
  'n-best': flag(
    false,
    'The target file is an n-best list, which is printed with one more feature',
  ),
  'n-best-feature': text('Score', 'The name of that feature'),
  ...lineOptions,
  ...batchingOptions(64),
  ...loadingOptions,
  ...architectureOptions,
};

type Options = Values<typeof scoringOptions>;
type ScoredRow = Row & { entry?: string };

function formatScore(
  row: ScoredRow,
  { costs, alignment }: SentenceScore,
  options: Options,
): string {
  const total = -sum(costs) / (options.normalize ? costs.length : 1);
  const extras = [
    ...(alignment ? [formatAlignment(alignment, options.alignment)] : []),
    ...(options['word-scores']
      ? [`WordScores= ${costs.map((cost) => significant(-cost)).join(' ')}`]
      : []),
  ];
  if (row.entry === undefined) return [total.toFixed(6), ...extras].join(' ||| ');
  return addFeature(row.entry, `${options['n-best-feature']}= ${significant(total)}`, extras);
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

function rowsOf(files: CorpusFiles, options: Options): AsyncGenerator<ScoredRow[]> {
  return options['n-best'] ? readNBestRows(files) : readRows(files);
}

/** The log-probability of each target sentence, in groups of lines as they are ready. */
export async function* score(
  { values, given }: Resolved<typeof scoringOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  const totals = { sum: 0, labels: 0, sentences: 0 };
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load([values.model], given);
    const sides = sideCount(model.architecture);
    checkOutput(values, sides);
    const files = corpusFiles('train-sets', values['train-sets'], sides, values);
    for await (const rows of regroup(
      rowsOf(files, values),
      values['mini-batch'] * values['maxi-batch'],
    )) {
      const examples = rows.map((row) => encodeWithin(row, files, model, values));
      const scores = await scoreExamples(model.ask, examples, values, values.alignment !== '');
      for (const [i, { costs }] of scores.entries()) {
        requireFinite(sum(costs), rows[i].line);
        totals.sum += sum(costs);
        totals.labels += costs.length;
        totals.sentences++;
      }
      if (!values.summary) yield rows.map((row, i) => formatScore(row, scores[i], values));
    }
  } finally {
    await pool.close();
  }
  const counts = `Total sentences ${totals.sentences} : Total words ${totals.labels}`;
  logger.info(`Total log probs ${significant(totals.sum)} : ${counts}`);
  if (!values.summary) return;
  if (totals.sentences === 0) throw new Error('There is no text, so there is no summary');
  yield [significant(costAs(values.summary, totals))];
}

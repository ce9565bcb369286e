// An evaluation as text for a person to read.
import { withCommas } from '../common/numbers.js';
import {
  type Evaluation,
  FEWEST_SENTENCES,
  type ModelResult,
  type Score,
  SIGNIFICANCE_LEVEL,
} from './results.js';

function scoreLine({ name, signature, score, mean, ci }: Score): string {
  const interval = ci === undefined ? '' : ` (μ = ${mean?.toFixed(2)} ± ${ci.toFixed(2)})`;
  return `${name}|${signature} = ${score.toFixed(2)}${interval}`;
}

function linesOf({ bleu, chrf, untranslated }: ModelResult, sentences: number): string[] {
  const missing = `${withCommas(untranslated)} of ${withCommas(sentences)} lines could not be translated, and count as empty.`;
  return [scoreLine(bleu), scoreLine(chrf), ...(untranslated > 0 ? [missing] : [])];
}

function verdict(model: string, { name, comparison }: Score, evaluation: Evaluation): string[] {
  if (!comparison) return [];
  const { difference, pValue, significant } = comparison;
  const first = evaluation.models[0].model;
  if (difference === 0) return [`${model} has the same ${name} as ${first}.`];
  const gap = `${Math.abs(difference).toFixed(2)} ${name} ${difference > 0 ? 'above' : 'below'}`;
  const p = `p = ${pValue.toFixed(3)}`;
  let meaning = significant
    ? `The difference is significant (${p}, below ${SIGNIFICANCE_LEVEL}).`
    : `The difference is not significant (${p}): it may be chance.`;
  if (evaluation.sentences < FEWEST_SENTENCES)
    meaning = `It takes at least ${FEWEST_SENTENCES} sentences to tell whether that is significant.`;
  return [`${model} is ${gap} ${first}. ${meaning}`];
}

export function summarize(evaluation: Evaluation): string[] {
  const { models, sentences } = evaluation;
  if (models.length === 1) return linesOf(models[0], sentences);
  const scores = models.flatMap((result) => [
    result.model,
    ...linesOf(result, sentences).map((line) => `  ${line}`),
  ]);
  const verdicts = models.flatMap(({ model, bleu, chrf }) =>
    [bleu, chrf].flatMap((score) => verdict(model, score, evaluation)),
  );
  return [...scores, '', ...verdicts];
}

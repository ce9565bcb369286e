// Paired bootstrap resampling (Koehn, 2004), in the form of sacreBLEU's --paired-bs.
import { range, sum } from '../common/numbers.js';
import { Random } from '../common/random.js';
import { type Statistics, sumStatistics } from '../validation/ngrams.js';
import type { TextMetric } from '../validation/text-metrics.js';

export const RESAMPLES = 1000;
export const SEED = 1;

/** Test sets of the same size, drawn from the sentences with replacement. Every call gives the same. */
export function* resamples<Sentence>(sentences: Sentence[]): Generator<Sentence[]> {
  const random = new Random(SEED);
  for (const _ of range(RESAMPLES))
    yield sentences.map(() => sentences[random.below(sentences.length)]);
}

export function resampledScores(metric: TextMetric, sentences: Statistics[]): number[] {
  return Array.from(resamples(sentences), (drawn) => metric.scoreOf(sumStatistics(drawn)));
}

/** The scores' mean, and half the width of the interval that holds the middle 95% of them. */
export function confidenceOf(scores: number[]): { mean: number; ci: number } {
  const sorted = scores.toSorted((a, b) => a - b);
  const tail = Math.floor(scores.length / 40);
  return { mean: sum(scores) / scores.length, ci: (sorted.at(-1 - tail)! - sorted[tail]) / 2 };
}

/** How likely so large a `difference` is between equally good models, from their resampled scores. */
export function pValueOf(difference: number, first: number[], second: number[]): number {
  const gaps = first.map((score, i) => Math.abs(score - second[i]));
  const meanGap = sum(gaps) / gaps.length;
  // sacreBLEU does not count ties, and so finds a model significantly different from itself.
  const asLarge = gaps.filter((gap) => gap - meanGap >= Math.abs(difference)).length;
  return (asLarge + 1) / (gaps.length + 1);
}

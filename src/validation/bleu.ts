import { range } from '../common/numbers.js';
import { countMatches, countNgrams, type Statistics, sumStatistics } from './ngrams.js';

const ORDER = 4;

/** For each order the hypothesis's n-grams, then for each its matches, then the nearest reference's length. */
export function bleuStatistics(hypothesis: string[], references: string[][]): Statistics {
  const { length } = hypothesis;
  const [nearest] = references
    .map((tokens) => tokens.length)
    .toSorted((a, b) => Math.abs(a - length) - Math.abs(b - length) || a - b);
  const matches = range(ORDER).map((n) =>
    countMatches(
      countNgrams(hypothesis, n + 1),
      references.map((tokens) => countNgrams(tokens, n + 1)),
    ),
  );
  return [...range(ORDER).map((n) => Math.max(0, length - n)), ...matches, nearest];
}

/** From 0 to 100, with sacreBLEU's default smoothing. */
export function bleuOf(statistics: Statistics): number {
  const ngrams = statistics.slice(0, ORDER);
  const matches = statistics.slice(ORDER, 2 * ORDER);
  if (!matches[0] || ngrams.includes(0)) return 0;

  let logPrecisions = 0;
  // Each order with no match counts as half as many matches as the last such order.
  let pretended = 1;
  for (const n of range(ORDER)) {
    if (matches[n] === 0) pretended /= 2;
    logPrecisions += Math.log((matches[n] || pretended) / ngrams[n]);
  }
  const logBrevity = Math.min(0, 1 - statistics[2 * ORDER] / ngrams[0]);
  return 100 * Math.exp(logBrevity + logPrecisions / ORDER);
}

/** Corpus BLEU of sentences that are tokenised already, with one reference each. */
export function bleu(hypotheses: string[][], references: string[][]): number {
  return bleuOf(
    sumStatistics(hypotheses.map((tokens, i) => bleuStatistics(tokens, [references[i]]))),
  );
}

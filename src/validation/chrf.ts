// chrF (Popović, 2015), with sacreBLEU's defaults.
import { range, sum } from '../common/numbers.js';
import { countMatches, countNgrams, type Ngrams, type Statistics } from './ngrams.js';
import { splitIntoCharacters } from './tokenize.js';

export const CHRF_ORDER = 6;
/** Recall counts this many times as much as precision. */
export const CHRF_BETA = 2;

function ngramsOf(line: string): Ngrams[] {
  const characters = splitIntoCharacters(line);
  return range(CHRF_ORDER).map((n) => countNgrams(characters, n + 1));
}

/** For each order: the n-grams of the hypothesis, those of the reference that suits it best, and the matches. */
export function chrfStatistics(hypothesis: string, references: string[]): Statistics {
  const ours = ngramsOf(hypothesis);
  const candidates = references.map((reference) =>
    ngramsOf(reference).flatMap((theirs, n) =>
      // A reference that is too short for an order says nothing about it.
      theirs.size === 0
        ? [0, 0, 0]
        : [sum(ours[n].values()), sum(theirs.values()), countMatches(ours[n], [theirs])],
    ),
  );
  return candidates.reduce((best, next) => (chrfOf(next) > chrfOf(best) ? next : best));
}

/** From 0 to 100. */
export function chrfOf(statistics: Statistics): number {
  const orders = range(CHRF_ORDER)
    .map((n) => statistics.slice(3 * n, 3 * n + 3))
    .filter(([ours]) => ours > 0);
  const precision = sum(orders.map(([ours, , matches]) => matches / ours)) / orders.length;
  const recall = sum(orders.map(([, theirs, matches]) => matches / theirs)) / orders.length;
  const weight = CHRF_BETA ** 2;
  return recall > 0
    ? 100 * (((1 + weight) * precision * recall) / (weight * precision + recall))
    : 0;
}

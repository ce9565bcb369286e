import { range, sum } from '../common/numbers.js';
import { overlapOf } from './ngrams.js';
import { splitOnWhitespace } from './tokenize.js';

const ORDER = 6;
/** Recall counts this many times as much as precision. */
const BETA = 2;

/** Corpus chrF (Popović, 2015) from 0 to 100, with sacrebleu's defaults. */
export function chrf(hypotheses: string[], references: string[]): number {
  const characters = (line: string): string[] => [...splitOnWhitespace(line).join('')];
  const pairs = hypotheses.map((line, i) => [characters(line), characters(references[i])]);
  // A reference that is too short for an order says nothing about it.
  const overlaps = range(ORDER)
    .map((n) => pairs.filter(([, reference]) => reference.length > n))
    .map((longEnough, n) => overlapOf(longEnough, n + 1))
    .filter(({ hypothesis }) => hypothesis > 0);
  const precision =
    sum(overlaps.map(({ shared, hypothesis }) => shared / hypothesis)) / overlaps.length;
  const recall = sum(overlaps.map(({ shared, reference }) => shared / reference)) / overlaps.length;
  return recall > 0
    ? (100 * (1 + BETA ** 2) * precision * recall) / (BETA ** 2 * precision + recall)
    : 0;
}

import { range } from '../common/numbers.js';
import { overlapOf } from './ngrams.js';

const ORDER = 4;

/** Corpus BLEU of tokenised sentences, from 0 to 100, with sacrebleu's default smoothing. */
export function bleu(hypotheses: string[][], references: string[][]): number {
  const pairs = hypotheses.map((tokens, i) => [tokens, references[i]]);
  const overlaps = range(ORDER).map((n) => overlapOf(pairs, n + 1));
  const [words] = overlaps;
  if (words.shared === 0 || overlaps.some(({ hypothesis }) => hypothesis === 0)) return 0;

  let logPrecisions = 0;
  // Each order with no match counts as half as many matches as the last such order.
  let pretended = 1;
  for (const { shared, hypothesis } of overlaps) {
    if (shared === 0) pretended /= 2;
    logPrecisions += Math.log((shared || pretended) / hypothesis);
  }
  const logBrevity = Math.min(0, 1 - words.reference / words.hypothesis);
  return 100 * Math.exp(logBrevity + logPrecisions / ORDER);
}

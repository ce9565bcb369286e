// BLEU and chrF of detokenised text, for validation and for the evaluate command alike.
import { bleuOf, bleuStatistics } from './bleu.js';
import { CHRF_BETA, CHRF_ORDER, chrfOf, chrfStatistics } from './chrf.js';
import { type Statistics, sumStatistics } from './ngrams.js';
import { type Tokenization, TOKENIZERS } from './tokenize.js';

export interface TextMetric {
  /** As sacreBLEU prints it. */
  name: string;
  /** The fields of sacreBLEU's signature that describe the metric itself. */
  settings: Record<string, string | number>;
  statisticsOf(hypothesis: string, references: string[]): Statistics;
  scoreOf(totals: Statistics): number;
}

export function bleuMetric(tokenization: Tokenization): TextMetric {
  const tokenize = TOKENIZERS[tokenization];
  return {
    name: 'BLEU',
    settings: { case: 'mixed', eff: 'no', tok: tokenization, smooth: 'exp' },
    statisticsOf: (hypothesis, references) =>
      bleuStatistics(tokenize(hypothesis), references.map(tokenize)),
    scoreOf: bleuOf,
  };
}

export const chrfMetric: TextMetric = {
  name: `chrF${CHRF_BETA}`,
  settings: { case: 'mixed', eff: 'yes', nc: CHRF_ORDER, nw: 0, space: 'no' },
  statisticsOf: chrfStatistics,
  scoreOf: chrfOf,
};

/** `references` has, for each hypothesis, all its references. */
export function corpusScore(
  metric: TextMetric,
  hypotheses: string[],
  references: string[][],
): number {
  return metric.scoreOf(
    sumStatistics(hypotheses.map((line, i) => metric.statisticsOf(line, references[i]))),
  );
}

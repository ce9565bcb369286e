// From the models' translations to their scores. An Evaluation is what --json prints.
import { VERSION } from '../common/version.js';
import { sumStatistics } from '../validation/ngrams.js';
import { bleuMetric, chrfMetric, type TextMetric } from '../validation/text-metrics.js';
import type { Tokenization } from '../validation/tokenize.js';
import { confidenceOf, pValueOf, resampledScores, RESAMPLES, SEED } from './bootstrap.js';

export const SIGNIFICANCE_LEVEL = 0.05;
/** Resampling cannot tell how fewer vary: with one sentence, it finds every difference significant. */
export const FEWEST_SENTENCES = 30;

export interface Score {
  name: string;
  score: number;
  signature: string;
  /** In a comparison: the resampled scores' mean, and half the width of their 95% interval. */
  mean?: number;
  ci?: number;
  /** For each model after the first: how it compares with the first. */
  comparison?: { difference: number; pValue: number; significant: boolean };
}

export interface ModelResult {
  model: string;
  /** Lines that could not be translated, and were scored as empty translations. */
  untranslated: number;
  bleu: Score;
  chrf: Score;
}

export interface Evaluation {
  sentences: number;
  models: ModelResult[];
}

export interface Translated extends Pick<ModelResult, 'model' | 'untranslated'> {
  lines: string[];
}

/** Its version is graphgroup's, since sacreBLEU has not run. */
function signatureOf(metric: TextMetric, references: number, compares: boolean): string {
  const fields = {
    nrefs: references,
    ...(compares && { bs: RESAMPLES, seed: SEED }),
    ...metric.settings,
    version: `graphgroup-${VERSION}`,
  };
  return Object.entries(fields)
    .map(([name, value]) => `${name}:${value}`)
    .join('|');
}

function scoresBy(metric: TextMetric, translated: Translated[], references: string[][]): Score[] {
  const compares = translated.length > 1;
  const signature = signatureOf(metric, references[0].length, compares);
  const statistics = translated.map(({ lines }) =>
    lines.map((line, i) => metric.statisticsOf(line, references[i])),
  );
  const scores = statistics.map((sentences) => ({
    name: metric.name,
    score: metric.scoreOf(sumStatistics(sentences)),
    signature,
  }));
  if (!compares) return scores;

  const resampled = statistics.map((sentences) => resampledScores(metric, sentences));
  return scores.map((own, i) => {
    const withConfidence = { ...own, ...confidenceOf(resampled[i]) };
    if (i === 0) return withConfidence;
    const difference = own.score - scores[0].score;
    const pValue = pValueOf(difference, resampled[0], resampled[i]);
    const significant = pValue < SIGNIFICANCE_LEVEL && references.length >= FEWEST_SENTENCES;
    return { ...withConfidence, comparison: { difference, pValue, significant } };
  });
}

/** `references` has, for each sentence, all its references. */
export function scoreTranslations(
  translated: Translated[],
  references: string[][],
  tokenization: Tokenization,
): Evaluation {
  const bleu = scoresBy(bleuMetric(tokenization), translated, references);
  const chrf = scoresBy(chrfMetric, translated, references);
  return {
    sentences: references.length,
    models: translated.map(({ model, untranslated }, i) => ({
      model,
      untranslated,
      bleu: bleu[i],
      chrf: chrf[i],
    })),
  };
}

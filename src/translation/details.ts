// What `graphgroup translate` can print for a line, as values.
import type { Vocabulary } from '../data/vocabulary.js';
import { type AlignmentLink, type EncodedLine, linksOf } from './line-by-line.js';
import type { Translation } from './translate-lines.js';
import type { LineResult } from './translation-queue.js';

export interface ScoredTranslation {
  text: string;
  /** What translations are ranked by: the log-probability, after word-penalty and normalize. */
  score: number;
  /** The log-probability that each model of an ensemble gives it. */
  modelScores: number[];
  /** In the order that the model wrote them. They end with </s>, unless the search was cut off. */
  tokens: string[];
  /** The log-probability of each token. In an ensemble, the weighted sum of them. */
  wordScores: number[];
  /** With any `alignment`: for each token, the attention that it pays to each source token. */
  attention?: number[][];
  /** With an `alignment` other than soft. */
  alignment?: AlignmentLink[];
}

export interface TranslatedLine {
  /** As the model read them, with </s>. */
  sourceTokens: string[];
  /** Best first. There is one without n-best, and none if the line could not be used. */
  translations: ScoredTranslation[];
  /** Why the line could not be used. */
  error?: Error;
}

function scoredTranslation(
  { text, score, features, words, wordScores, alignment: attention }: Translation,
  target: Vocabulary,
  kind: string,
): ScoredTranslation {
  const tokens = words.map(target.tokenOf);
  const scored = { text, score, modelScores: features, tokens, wordScores };
  if (!attention) return scored;
  if (kind === 'soft') return { ...scored, attention };
  return { ...scored, attention, alignment: linksOf(attention, kind) };
}

/** `kind` is the value of the option alignment. */
export function detailsOf(
  line: EncodedLine | Error,
  result: LineResult,
  [source, target]: Vocabulary[],
  kind: string,
): TranslatedLine {
  const sourceTokens = line instanceof Error ? [] : line.sides[0].map(source.tokenOf);
  if (result instanceof Error) return { sourceTokens, translations: [], error: result };
  return {
    sourceTokens,
    translations: result.map((translation) => scoredTranslation(translation, target, kind)),
  };
}

/** How often each n-gram of one length occurs. */
export type Ngrams = Map<string, number>;

export function countNgrams(tokens: string[], n: number): Ngrams {
  const counts: Ngrams = new Map();
  for (let i = 0; i + n <= tokens.length; i++) {
    const ngram = tokens.slice(i, i + n).join(' ');
    counts.set(ngram, (counts.get(ngram) ?? 0) + 1);
  }
  return counts;
}

/** An n-gram matches as often as the hypothesis has it, but no more often than some reference does. */
export function countMatches(hypothesis: Ngrams, references: Ngrams[]): number {
  let matches = 0;
  for (const [ngram, count] of hypothesis)
    matches += Math.min(count, Math.max(...references.map((counts) => counts.get(ngram) ?? 0)));
  return matches;
}

/** A metric's counts for one sentence. Those of a corpus are the sums of its sentences'. */
export type Statistics = number[];

export function sumStatistics(sentences: Statistics[]): Statistics {
  const totals = (sentences[0] ?? []).map(() => 0);
  for (const counts of sentences) for (let i = 0; i < counts.length; i++) totals[i] += counts[i];
  return totals;
}

export const COST_TYPES = [
  'ce-sum',
  'ce-mean',
  'cross-entropy',
  'ce-mean-words',
  'perplexity',
] as const;

export type CostType = (typeof COST_TYPES)[number];

export interface CostTotals {
  sum: number;
  labels: number;
  sentences: number;
}

/** Adds sentences, each with the cost of each of its tokens, to the totals so far. */
export function totalsOf(sentences: { costs: number[] }[], before?: CostTotals): CostTotals {
  const totals = { sum: 0, labels: 0, sentences: 0, ...before };
  for (const { costs } of sentences) {
    totals.sum += costs.reduce((total, cost) => total + cost, 0);
    totals.labels += costs.length;
    totals.sentences++;
  }
  return totals;
}

export function costAs(type: CostType, { sum, labels, sentences }: CostTotals): number {
  if (type === 'ce-sum') return sum;
  if (type === 'ce-mean-words') return sum / labels;
  if (type === 'perplexity') return Math.exp(sum / labels);
  return sum / sentences;
}

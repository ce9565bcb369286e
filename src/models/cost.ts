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

export function costAs(type: CostType, { sum, labels, sentences }: CostTotals): number {
  if (type === 'ce-sum') return sum;
  if (type === 'ce-mean-words') return sum / labels;
  if (type === 'perplexity') return Math.exp(sum / labels);
  return sum / sentences;
}

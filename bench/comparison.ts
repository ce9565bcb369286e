export const ROUNDS = 3;

/** Two speeds that were measured one right after the other. */
export interface Sample {
  ours: number;
  peer: number;
}

export interface Comparison {
  graphgroup: number;
  peer: number;
  ratio: number;
  /** Of the ratios. */
  range: string;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The median of each column. A machine's speed drifts, so the ratio is taken within each sample. */
export function compare(samples: Sample[]): Comparison {
  const ratios = samples.map(({ ours, peer }) => Number((ours / peer).toFixed(2)));
  return {
    graphgroup: Math.round(median(samples.map(({ ours }) => ours))),
    peer: Math.round(median(samples.map(({ peer }) => peer))),
    ratio: median(ratios),
    range: `${Math.min(...ratios)} to ${Math.max(...ratios)}`,
  };
}

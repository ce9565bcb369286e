import { roundUp, sum } from '../../common/numbers.js';

/** A run of rows in a matrix of packed tokens: one sentence, with no padding. */
export interface Span {
  start: number;
  length: number;
}

/** The spans of sentences that follow one another. */
export function consecutiveSpans(lengths: Iterable<number>): Span[] {
  let end = 0;
  return Array.from(lengths, (length) => {
    end += length;
    return { start: end - length, length };
  });
}

export function longest(spans: Span[]): number {
  return spans.reduce((most, { length }) => Math.max(most, length), 0);
}

/** Which keys each query attends to: those of `keys[i]`, for the queries of `queries[i]`. */
export class AttentionSpans {
  /** As native/kernels.h takes them. */
  readonly packed: Int32Array;
  /** Floats in one head's weights for all sentences, their rows padded as `paddedKeys` says. */
  readonly weightsPerHead: number;

  /** The queries must be consecutive and cover all rows. The keys may be any. */
  constructor(
    readonly queries: Span[],
    readonly keys: Span[],
  ) {
    this.packed = new Int32Array(4 * queries.length);
    queries.forEach(({ start, length }, i) =>
      this.packed.set([start, length, keys[i].start, keys[i].length], 4 * i),
    );
    this.weightsPerHead = sum(queries.map(({ length }, i) => length * this.paddedKeys(i)));
  }

  /** Where each query's row lies in one head's weights, without its padding. */
  weightRows(): Span[] {
    let end = 0;
    return this.queries.flatMap((queries, i) =>
      Array.from({ length: queries.length }, () => {
        end += this.paddedKeys(i);
        return { start: end - this.paddedKeys(i), length: this.keys[i].length };
      }),
    );
  }

  paddedKeys(sentence: number): number {
    return roundUp(this.keys[sentence].length, 16);
  }
}

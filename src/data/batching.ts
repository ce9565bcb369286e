import type { Values } from '../config/option.js';
import { greatestFirst } from '../marian/greatest-first.js';
import type { Example } from './examples.js';
import type { batchingOptions } from './options.js';

/** The share of a full batch that a sentence takes up. */
export type Fit = (example: Example) => number;

export type BatchSize = Omit<Values<typeof batchingOptions>, 'maxi-batch'> & {
  fit?: Fit;
};

/** Longest first by one side, then by the other. With `none`, last line first. All as in Marian. */
export function sortForBatching(examples: Example[], order: 'none' | 'src' | 'trg'): Example[] {
  if (order === 'none') return examples.toReversed();
  const [first, second] = order === 'src' ? [0, -1] : [-1, 0];
  const excess = (a: Example, b: Example, side: number): number =>
    a.sides.at(side)!.length - b.sides.at(side)!.length;
  return greatestFirst(examples, (a, b) => (excess(a, b, first) || excess(a, b, second)) < 0);
}

export function cutIntoBatches(examples: Example[], size: BatchSize): Example[][] {
  const { fit, 'mini-batch-words': wordLimit } = size;
  const batches: Example[][] = [];
  let words = 0;
  let share = 0;
  for (const example of examples) {
    const own = fit?.(example) ?? 0;
    const isFull =
      wordLimit > 0 ? words > wordLimit : batches.at(-1)?.length === size['mini-batch'];
    if (batches.length === 0 || (fit ? share + own > 1 : isFull)) {
      batches.push([]);
      words = 0;
      share = 0;
    }
    batches.at(-1)!.push(example);
    words += example.sides[0].length;
    share += own;
  }
  return batches;
}

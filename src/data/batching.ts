import { choice, count, type Values } from '../config/option.js';
import type { Example } from './examples.js';

/** The defaults differ between commands. */
export function batchingOptions(defaults: { miniBatch: number; sort: 'src' | 'trg' }) {
  return {
    'mini-batch': count(defaults.miniBatch, 'Sentences in a batch', { min: 1 }),
    'mini-batch-words': count(0, 'Close a batch when it passes this many source words instead'),
    'maxi-batch': count(100, 'Read this many times mini-batch sentences at once, to sort them', {
      min: 1,
    }),
    'maxi-batch-sort': choice(
      ['none', 'src', 'trg'],
      defaults.sort,
      'The side by whose length a maxi-batch is sorted',
    ),
  };
}

export type BatchingOptions = Values<ReturnType<typeof batchingOptions>>;
export type BatchSize = Pick<BatchingOptions, 'mini-batch' | 'mini-batch-words'>;

/** Longest first by one side, then by the other. With `none`, last line first. All as in Marian. */
export function sortForBatching(
  examples: Example[],
  order: BatchingOptions['maxi-batch-sort'],
): Example[] {
  if (order === 'none') return examples.toReversed();
  const [first, second] = order === 'src' ? [0, -1] : [-1, 0];
  const longer = (a: Example, b: Example, side: number): number =>
    b.sides.at(side)!.length - a.sides.at(side)!.length;
  return examples.toSorted((a, b) => longer(a, b, first) || longer(a, b, second));
}

export function cutIntoBatches(examples: Example[], size: BatchSize): Example[][] {
  const wordLimit = size['mini-batch-words'];
  const batches: Example[][] = [];
  let isFull = true;
  let words = 0;
  for (const example of examples) {
    if (isFull) {
      batches.push([]);
      words = 0;
    }
    const sentences = batches.at(-1)!.push(example);
    words += example.sides[0].length;
    isFull = wordLimit > 0 ? words > wordLimit : sentences === size['mini-batch'];
  }
  return batches;
}

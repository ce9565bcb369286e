// Sorting sentences, cutting them into batches, and dealing a batch out to slices. All go by lengths alone.
import { range, roundUp } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { greatestFirst } from '../marian/greatest-first.js';
import type { Example } from './examples.js';
import type { batchingOptions } from './options.js';

/** Attention pads its rows to multiples of this. */
export const ATTENTION_STEP = 16;
/** More tokens than a sentence can have. */
const LENGTH_LIMIT = 2 ** 26;

/** A token's memory is a constant, plus an attention weight for each token of its sentence. */
export interface Fit {
  /** In a sentence of up to ATTENTION_STEP tokens. */
  bytesPerToken: number;
  /** What each further token of its sentence adds to that. */
  bytesPerKey: number;
  /** The memory of a full batch. */
  batchBytes: number;
}

export type BatchSize = Omit<Values<typeof batchingOptions>, 'maxi-batch'> & {
  fit?: Fit;
};

/** The tokens of each sentence. A language model's one side is both. */
export interface Lengths {
  source: ArrayLike<number>;
  target: ArrayLike<number>;
}

type SortOrder = 'none' | 'src' | 'trg';

/** The share of a full batch that a sentence takes up. */
function shareOf({ bytesPerToken, bytesPerKey, batchBytes }: Fit, length: number): number {
  const keys = roundUp(length, ATTENTION_STEP) - ATTENTION_STEP;
  return (length * (bytesPerToken + bytesPerKey * keys)) / batchBytes;
}

/** Longest first by one side, then by the other. With `none`, last line first. All as in Marian. */
export function sortedByLength({ source, target }: Lengths, order: SortOrder): number[] {
  const sentences = range(source.length);
  if (order === 'none') return sentences.toReversed();
  const [first, second] = order === 'src' ? [source, target] : [target, source];
  const keys = new Float64Array(source.length);
  for (let i = 0; i < keys.length; i++) keys[i] = first[i] * LENGTH_LIMIT + second[i];
  return greatestFirst(sentences, (a, b) => keys[a] < keys[b]);
}

/** Whether a batch with so many sentences and source tokens takes no more. */
export function isFull(sentences: number, words: number, size: BatchSize): boolean {
  const wordLimit = size['mini-batch-words'];
  return wordLimit > 0 ? words > wordLimit : sentences === size['mini-batch'];
}

/** `sentences` are indices into `lengths`. */
export function cutByLength(sentences: number[], lengths: Lengths, size: BatchSize): number[][] {
  const { fit } = size;
  const { source, target } = lengths;
  const batches: number[][] = [];
  let batch: number[] = [];
  let words = 0;
  let share = 0;
  for (const sentence of sentences) {
    const own = fit ? shareOf(fit, Math.max(source[sentence], target[sentence])) : 0;
    if (batches.length === 0 || (fit ? share + own > 1 : isFull(batch.length, words, size))) {
      batch = [];
      batches.push(batch);
      words = 0;
      share = 0;
    }
    batch.push(sentence);
    words += source[sentence];
    share += own;
  }
  return batches;
}

/** The longest sentence left goes to the slice with the fewest words so far. */
export function dealOut(
  sentences: number[],
  wordsIn: (sentence: number) => number,
  parts: number,
): number[][] {
  if (parts === 1) return [sentences];
  const slices = Array.from({ length: parts }, (): number[] => []);
  const words = new Float64Array(parts);
  for (const sentence of sentences.toSorted((a, b) => wordsIn(b) - wordsIn(a))) {
    let lightest = 0;
    for (let i = 1; i < parts; i++) if (words[i] < words[lightest]) lightest = i;
    slices[lightest].push(sentence);
    words[lightest] += wordsIn(sentence);
  }
  return slices;
}

function lengthsOf(examples: Example[]): Lengths {
  return {
    source: examples.map(({ sides }) => sides[0].length),
    target: examples.map(({ sides }) => sides.at(-1)!.length),
  };
}

export function sortForBatching(examples: Example[], order: SortOrder): Example[] {
  return sortedByLength(lengthsOf(examples), order).map((i) => examples[i]);
}

export function cutIntoBatches(examples: Example[], size: BatchSize): Example[][] {
  const batches = cutByLength(range(examples.length), lengthsOf(examples), size);
  return batches.map((batch) => batch.map((i) => examples[i]));
}

import { sum } from '../common/numbers.js';
import type { Batch } from '../models/model.js';
import type { Example } from './examples.js';

/** The words of several sentences, one after another with no padding. */
export interface Sentences {
  ids: Int32Array;
  lengths: Int32Array;
}

/** What a device is sent of a batch. */
export interface TextSlice {
  source: Sentences;
  target: Sentences;
}

export function packSentences(sentences: number[][]): Sentences {
  return {
    ids: Int32Array.from(sentences.flat()),
    lengths: Int32Array.from(sentences, ({ length }) => length),
  };
}

export function sliceOf(examples: Example[]): TextSlice {
  return {
    source: packSentences(examples.map(({ sides }) => sides[0])),
    target: packSentences(examples.map(({ sides }) => sides.at(-1)!)),
  };
}

export class TextBatch implements Batch<TextSlice> {
  readonly size: number;
  readonly labels: number;

  constructor(readonly examples: Example[]) {
    this.size = examples.length;
    this.labels = sum(examples.map(({ sides }) => sides.at(-1)!.length));
  }

  /** The longest sentence left goes to the slice with the fewest words so far. */
  split(parts: number): TextSlice[] {
    if (parts === 1) return [sliceOf(this.examples)];
    const slices = Array.from({ length: parts }, () => ({ words: 0, examples: [] as Example[] }));
    for (const example of this.examples.toSorted((a, b) => wordsIn(b) - wordsIn(a))) {
      const lightest = slices.reduce((best, slice) => (slice.words < best.words ? slice : best));
      lightest.examples.push(example);
      lightest.words += wordsIn(example);
    }
    return slices.map(({ examples }) => sliceOf(examples));
  }
}

function wordsIn({ sides }: Example): number {
  return sum(sides.map(({ length }) => length));
}

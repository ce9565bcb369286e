import { sum } from '../common/numbers.js';
import type { Example } from './examples.js';

/** All that a graph group knows of a mini-batch. */
export interface Batch<Slice = unknown> {
  /** Examples in the batch, which is the most slices that it can be cut into. */
  size: number;
  labels: number;
  /** Exactly `parts` slices of about equal work, none empty. They are posted to other threads. */
  split(parts: number): Slice[];
  /** The numbers of a slice's examples, from 1: their lines in the corpus, or their places in the epoch. */
  linesOf(slice: Slice): number[];
  /** The other examples, if there are any. */
  without(lines: Set<number>): Batch<Slice> | undefined;
  /** What the source of batches needs to go on after this one. It is asked only for a save. */
  position?(): string;
}

/** The words of several sentences, one after another with no padding. */
export interface Sentences {
  ids: Int32Array;
  lengths: Int32Array;
}

/** Word alignments: target token `tokens[i]` belongs with position `sources[i]` of its source. */
export interface Links {
  tokens: Int32Array;
  sources: Int32Array;
}

/** What a device is sent of a batch. */
export interface TextSlice {
  /** A language model has none. */
  source?: Sentences;
  target: Sentences;
  /** One for each target token. */
  labelWeights?: Float32Array;
  links?: Links;
}

export function packSentences(sentences: number[][]): Sentences {
  const lengths = Int32Array.from(sentences, ({ length }) => length);
  const ids = new Int32Array(sum(lengths));
  let end = 0;
  for (const words of sentences) {
    ids.set(words, end);
    end += words.length;
  }
  return { ids, lengths };
}

function packLinks(examples: Example[]): Links {
  let start = 0;
  const all = examples.flatMap(({ sides: [source, target], links }) => {
    const offset = start;
    start += target.length;
    const ends = [source.length - 1, target.length - 1];
    return [...links!, ends].map(([from, to]) => [from, offset + to]);
  });
  return {
    sources: Int32Array.from(all, ([from]) => from),
    tokens: Int32Array.from(all, ([, to]) => to),
  };
}

export function sliceOf(examples: Example[]): TextSlice {
  const [first] = examples;
  const side = (index: number): Sentences =>
    packSentences(examples.map(({ sides }) => sides.at(index)!));
  return {
    source: first.sides.length > 1 ? side(0) : undefined,
    target: side(-1),
    labelWeights: first.weights && Float32Array.from(examples.flatMap(({ weights }) => weights!)),
    links: first.links && packLinks(examples),
  };
}

export class TextBatch implements Batch<TextSlice> {
  readonly size: number;
  readonly labels: number;
  private readonly sliced = new WeakMap<TextSlice, Example[]>();

  constructor(
    readonly examples: Example[],
    /** Says that the epoch is trained up to and including this batch. It may be asked at any later time. */
    readonly position: () => string = () => '',
  ) {
    this.size = examples.length;
    this.labels = sum(examples.map(({ sides }) => sides.at(-1)!.length));
  }

  /** The longest sentence left goes to the slice with the fewest words so far. */
  split(parts: number): TextSlice[] {
    if (parts === 1) return [this.slice(this.examples)];
    const slices = Array.from({ length: parts }, () => ({ words: 0, examples: [] as Example[] }));
    for (const example of this.examples.toSorted((a, b) => wordsIn(b) - wordsIn(a))) {
      const lightest = slices.reduce((best, slice) => (slice.words < best.words ? slice : best));
      lightest.examples.push(example);
      lightest.words += wordsIn(example);
    }
    return slices.map(({ examples }) => this.slice(examples));
  }

  /** The corpus lines, from 1 and in order, of a slice that `split` made. */
  linesOf(slice: TextSlice): number[] {
    return this.sliced
      .get(slice)!
      .map(({ line }) => line + 1)
      .toSorted((a, b) => a - b);
  }

  without(lines: Set<number>): TextBatch | undefined {
    const rest = this.examples.filter(({ line }) => !lines.has(line + 1));
    return rest.length > 0 ? new TextBatch(rest) : undefined;
  }

  private slice(examples: Example[]): TextSlice {
    const slice = sliceOf(examples);
    this.sliced.set(slice, examples);
    return slice;
  }
}

function wordsIn({ sides }: Example): number {
  return sum(sides.map(({ length }) => length));
}

import { sum } from '../common/numbers.js';
import { dealOut } from './batching.js';
import type { Example } from './examples.js';
import {
  gather,
  pack,
  type PackedExamples,
  type Ragged,
  rowLength,
  unpack,
} from './packed-examples.js';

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
  /** How much of its epoch has been read with it, from 0 to 1, if the source of batches can tell. */
  epochShare?: number;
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

function sentencesIn({ values, starts }: Ragged, first: number, end: number): Sentences {
  const lengths = new Int32Array(end - first);
  for (let row = first; row < end; row++) lengths[row - first] = starts[row + 1] - starts[row];
  return { ids: values.slice(starts[first], starts[end]), lengths };
}

/** Each pair has one more link, between its end markers. */
function linksIn(links: Ragged, [source, target]: Ragged[], first: number, end: number): Links {
  const count = (links.starts[end] - links.starts[first]) / 2 + end - first;
  const sources = new Int32Array(count);
  const tokens = new Int32Array(count);
  let link = 0;
  for (let row = first; row < end; row++) {
    const offset = target.starts[row] - target.starts[first];
    for (let at = links.starts[row]; at < links.starts[row + 1]; at += 2) {
      sources[link] = links.values[at];
      tokens[link++] = offset + links.values[at + 1];
    }
    sources[link] = rowLength(source, row) - 1;
    tokens[link++] = offset + rowLength(target, row) - 1;
  }
  return { sources, tokens };
}

/** A copy of the rows from `first` up to `end`. Posting a view would copy all that it is a view of. */
function sliceIn(examples: PackedExamples, first = 0, end = examples.lines.length): TextSlice {
  const { sides, weights, links } = examples;
  return {
    source: sides.length > 1 ? sentencesIn(sides[0], first, end) : undefined,
    target: sentencesIn(sides.at(-1)!, first, end),
    labelWeights: weights?.values.slice(weights.starts[first], weights.starts[end]),
    links: links && linksIn(links, sides, first, end),
  };
}

export function sliceOf(examples: Example[]): TextSlice {
  return sliceIn(pack(examples));
}

/** Which rows of a pack are a batch. */
interface BatchRows {
  /** In the batch's order. */
  rows: Int32Array;
  /** If the pack has them dealt out already, the row that each slice begins at, and where the last ends. */
  sliceStarts?: Int32Array;
}

export class TextBatch implements Batch<TextSlice> {
  readonly size: number;
  readonly labels: number;
  private readonly slicedLines = new WeakMap<TextSlice, Float64Array>();

  static of(examples: Example[]): TextBatch {
    return new TextBatch(pack(examples), { rows: Int32Array.from(examples.keys()) });
  }

  constructor(
    private readonly packed: PackedExamples,
    private readonly own: BatchRows,
    /** Says that the epoch is trained up to and including this batch. It may be asked at any later time. */
    readonly position: () => string = () => '',
    readonly epochShare?: number,
  ) {
    const target = packed.sides.at(-1)!;
    this.size = own.rows.length;
    this.labels = own.rows.reduce((total, row) => total + rowLength(target, row), 0);
  }

  get examples(): Example[] {
    return Array.from(this.own.rows, (row) => unpack(this.packed, row));
  }

  split(parts: number): TextSlice[] {
    const { packed } = this;
    const { rows, sliceStarts } = this.own;
    if (sliceStarts?.length === parts + 1) {
      return Array.from({ length: parts }, (_, i) =>
        this.slice(packed, sliceStarts[i], sliceStarts[i + 1]),
      );
    }
    const wordsIn = (row: number): number => sum(packed.sides.map((side) => rowLength(side, row)));
    return dealOut([...rows], wordsIn, parts).map((dealt) =>
      this.slice(gather([packed], Int32Array.from(dealt)), 0, dealt.length),
    );
  }

  /** The corpus lines, from 1 and in order, of a slice that `split` made. */
  linesOf(slice: TextSlice): number[] {
    const sorted = this.slicedLines.get(slice)!.toSorted();
    const lines = [];
    for (let i = 0; i < sorted.length; i++) lines.push(sorted[i] + 1);
    return lines;
  }

  without(lines: Set<number>): TextBatch | undefined {
    const rows = this.own.rows.filter((row) => !lines.has(this.packed.lines[row] + 1));
    if (rows.length === this.size) return this;
    return rows.length > 0 ? new TextBatch(this.packed, { rows }) : undefined;
  }

  private slice(examples: PackedExamples, first: number, end: number): TextSlice {
    const slice = sliceIn(examples, first, end);
    this.slicedLines.set(slice, examples.lines.subarray(first, end));
    return slice;
  }
}

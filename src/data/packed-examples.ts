// Many examples in a few typed arrays. That is quick to make, small to keep, and moves between threads uncopied.
import type { Example } from './examples.js';

/** Rows of different lengths. Row i lies from `starts[i]` to `starts[i + 1]` of `values`. */
export interface Ragged<Values = Int32Array> {
  values: Values;
  starts: Int32Array;
}

/** The fields of `Example`, with a row for each example. */
export interface PackedExamples {
  lines: Float64Array;
  sides: Ragged[];
  weights?: Ragged<Float32Array>;
  /** A link takes two values: its source position, then its target position. */
  links?: Ragged;
}

/** Which fields the examples of a corpus have. */
export interface ExampleForm {
  sides: number;
  hasWeights: boolean;
  hasLinks: boolean;
}

type Numbers = Int32Array | Float32Array;
type Allocate<Values> = new (length: number) => Values;

export function rowLength({ starts }: Ragged<unknown>, row: number): number {
  return starts[row + 1] - starts[row];
}

export function formOf({ sides, weights, links }: PackedExamples | Example): ExampleForm {
  return { sides: sides.length, hasWeights: !!weights, hasLinks: !!links };
}

function raggedOf<Values extends Numbers>(
  rows: number[][],
  Type: Allocate<Values>,
): Ragged<Values> {
  const starts = new Int32Array(rows.length + 1);
  for (let i = 0; i < rows.length; i++) starts[i + 1] = starts[i] + rows[i].length;
  const values = new Type(starts[rows.length]);
  for (let i = 0; i < rows.length; i++) values.set(rows[i], starts[i]);
  return { values, starts };
}

export function pack(examples: Example[], form = formOf(examples[0])): PackedExamples {
  const column = <Values extends Numbers>(
    Type: Allocate<Values>,
    rowOf: (example: Example) => number[],
  ): Ragged<Values> => raggedOf(examples.map(rowOf), Type);
  return {
    lines: Float64Array.from(examples, ({ line }) => line),
    sides: Array.from({ length: form.sides }, (_, side) =>
      column(Int32Array, ({ sides }) => sides[side]),
    ),
    // An example with an empty side has neither.
    weights: form.hasWeights ? column(Float32Array, ({ weights = [] }) => weights) : undefined,
    links: form.hasLinks ? column(Int32Array, ({ links = [] }) => links.flat()) : undefined,
  };
}

export function unpack({ lines, sides, weights, links }: PackedExamples, row: number): Example {
  const rowIn = ({ values, starts }: Ragged<Numbers>): number[] => {
    const numbers = [];
    for (let at = starts[row]; at < starts[row + 1]; at++) numbers.push(values[at]);
    return numbers;
  };
  const example: Example = { line: lines[row], sides: sides.map(rowIn) };
  if (weights) example.weights = rowIn(weights);
  if (links) {
    const ends = rowIn(links);
    example.links = [];
    for (let i = 0; i < ends.length; i += 2) example.links.push([ends[i], ends[i + 1]]);
  }
  return example;
}

function gatherRows<Values extends Numbers>(
  sources: Ragged<Values>[],
  rows: Int32Array,
  sourceOf: Int32Array,
  Type: Allocate<Values>,
): Ragged<Values> {
  const starts = new Int32Array(rows.length + 1);
  for (let i = 0; i < rows.length; i++)
    starts[i + 1] = starts[i] + rowLength(sources[sourceOf[i]], rows[i]);
  const values = new Type(starts[rows.length]);
  for (let i = 0; i < rows.length; i++) {
    const source = sources[sourceOf[i]];
    const from = source.values;
    const end = starts[i + 1];
    let at = source.starts[rows[i]];
    for (let to = starts[i]; to < end; to++) values[to] = from[at++];
  }
  return { values, starts };
}

/** A copy in which example i is row `rows[i]` of pack `packOf[i]`. The packs have one form. */
export function gather(
  packs: PackedExamples[],
  rows: Int32Array,
  packOf: Int32Array = new Int32Array(rows.length),
): PackedExamples {
  const column = <Values extends Numbers>(
    Type: Allocate<Values>,
    columnOf: (each: PackedExamples) => Ragged<Values>,
  ): Ragged<Values> => gatherRows(packs.map(columnOf), rows, packOf, Type);
  const lines = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) lines[i] = packs[packOf[i]].lines[rows[i]];
  const [first] = packs;
  return {
    lines,
    sides: first.sides.map((_, side) => column<Int32Array>(Int32Array, (each) => each.sides[side])),
    weights: first.weights && column<Float32Array>(Float32Array, (each) => each.weights!),
    links: first.links && column<Int32Array>(Int32Array, (each) => each.links!),
  };
}

/** A copy with the examples of one pack after those of another. */
export function concatenated(packs: PackedExamples[]): PackedExamples {
  const rows = packs.flatMap(({ lines }) => [...lines.keys()]);
  const packOf = packs.flatMap(({ lines }, index) => Array<number>(lines.length).fill(index));
  return gather(packs, Int32Array.from(rows), Int32Array.from(packOf));
}

/** For each example the length of its longest side, or 0 if a side is empty. */
export function longestSides({ lines, sides }: PackedExamples): Int32Array {
  const longest = new Int32Array(lines.length);
  const source = sides[0];
  const target = sides.at(-1)!;
  for (let row = 0; row < longest.length; row++) {
    const sourceLength = rowLength(source, row);
    const targetLength = rowLength(target, row);
    if (sourceLength > 1 && targetLength > 1) longest[row] = Math.max(sourceLength, targetLength);
  }
  return longest;
}

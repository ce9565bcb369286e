import { inContext } from '../common/errors.js';
import type { Random } from '../common/random.js';
import type { Encoder } from './encoder.js';
import { type CorpusFiles, locationOf, type Row } from './rows.js';
import { type Sampler, splitWords } from './vocabulary.js';

/** A source position and a target position. */
type Link = [source: number, target: number];

/** One line of a corpus. */
export interface Example {
  /** Counted from 0. */
  line: number;
  /** Word ids with their end marker: the source, then the target. */
  sides: number[][];
  /** One for each target token. */
  weights?: number[];
  /** Without the link between the end markers, which every aligned example has. */
  links?: Link[];
}

export interface Encoding {
  files: CorpusFiles;
  vocabularies: Encoder[];
  weighting?: 'sentence' | 'word';
}

function isEmpty({ sides }: Example): boolean {
  return sides.some(({ length }) => length === 1);
}

export function lengthOf({ sides }: Example): number {
  return Math.max(sides[0].length, sides.at(-1)!.length);
}

function parseLinks(text: string, [source, target]: number[][]): Link[] {
  return splitWords(text).map((word) => {
    const [, from, to] = (/^(\d+)-(\d+)$/.exec(word) ?? []).map(Number);
    if (from === undefined) throw new Error(`"${word}" is not an alignment such as 0-1`);
    if (from < source.length && to < target.length) return [from, to];
    throw new Error(
      `${word} is outside a pair of ${source.length - 1} and ${target.length - 1} tokens`,
    );
  });
}

function parseWeights(text: string, tokens: number, weighting: Encoding['weighting']): number[] {
  const weights = splitWords(text).map(Number);
  if (!weights.every(Number.isFinite)) throw new Error(`"${text}" is not made of numbers`);
  if (weighting !== 'word') {
    if (weights.length === 1) return Array<number>(tokens).fill(weights[0]);
    throw new Error(
      `expected 1 weight, not ${weights.length}. For more, set data-weighting-type word`,
    );
  }
  // The end marker's weight is optional.
  if (weights.length === tokens || weights.length === tokens - 1)
    return [...weights, 1].slice(0, tokens);
  throw new Error(`${weights.length} weights for ${tokens - 1} target tokens`);
}

export function encodeRow(row: Row, { files, vocabularies, weighting }: Encoding): Example {
  const { line, texts, alignment, weight } = row;
  const example: Example = { line, sides: texts.map((text, i) => vocabularies[i].encode(text)) };
  if (isEmpty(example)) return example;
  let column: 'alignment' | 'weight' = 'alignment';
  try {
    if (alignment !== undefined) example.links = parseLinks(alignment, example.sides);
    column = 'weight';
    if (weight !== undefined)
      example.weights = parseWeights(weight, example.sides.at(-1)!.length, weighting);
  } catch (error) {
    throw inContext(locationOf(files, line, files.columns.indexOf(column)), error);
  }
  return example;
}

/** Cuts each side to `maxLength`, end marker included. Reversed sides keep their last words. */
export function crop(example: Example, maxLength: number, isReversed = false): Example {
  if (lengthOf(example) <= maxLength) return example;
  const cut = <T>(tokens: T[]): T[] => {
    if (tokens.length <= maxLength) return tokens;
    return isReversed
      ? tokens.slice(-maxLength)
      : [...tokens.slice(0, maxLength - 1), tokens.at(-1)!];
  };
  return {
    line: example.line,
    sides: example.sides.map(cut),
    weights: example.weights?.slice(0, maxLength),
    links: example.links?.filter((link) => Math.max(...link) < maxLength - 1),
  };
}

/** Segments each side anew. Weights and links go to the pieces that cover the same characters. */
export function resample(
  example: Example,
  samplers: (Sampler | undefined)[],
  random: Random,
): Example {
  const drawn = example.sides.map(
    (ids, side) => samplers[side]?.(ids, random) ?? ids.map((id, i) => ({ id, first: i, last: i })),
  );
  const { line, weights, links } = example;
  // For each old token of a side, the new ones that it overlaps.
  const [sources, targets] = (links ? drawn : []).map((pieces, side) => {
    const overlapping = example.sides[side].map((): number[] => []);
    for (const [i, { first, last }] of pieces.entries())
      for (let old = first; old <= last; old++) overlapping[old].push(i);
    return overlapping;
  });
  const moved = new Map<number, Link>();
  for (const [source, target] of links ?? []) {
    for (const from of sources[source])
      for (const to of targets[target]) moved.set(from * drawn[1].length + to, [from, to]);
  }
  return {
    line,
    sides: drawn.map((pieces) => pieces.map(({ id }) => id)),
    weights: weights && drawn.at(-1)!.map(({ first }) => weights[first]),
    links: links && [...moved.values()],
  };
}

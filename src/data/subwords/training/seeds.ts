// The candidates that the unigram trainer starts from: the text's frequent substrings.
import { BOUNDARY, type Substring, type Words } from './words.js';

/** SentencePiece's defaults. */
export const LONGEST_PIECE = 16;
const MOST_SEEDS = 1_000_000;

/** A position and the character that it is sorted by share a double, which sorts without a callback. */
const POSITIONS = 2 ** 32;

const coveredBy = ({ count, length }: Substring): number => count * length;

/**
 * The substrings of two or more characters that occur twice or more and cover the most text. One
 * that is always followed by the same character is left out, since the longer one serves for it.
 */
export function findSeeds({ text, counts }: Words, atLeast: number): Substring[] {
  const most = Math.max(MOST_SEEDS, atLeast);
  const suffixes = new Float64Array(text.length).map((_, position) => position);
  const characterOf = (i: number): number => Math.floor(suffixes[i] / POSITIONS);
  const positionOf = (i: number): number => suffixes[i] >>> 0;
  const seeds: Substring[] = [];
  let leastCovered = 0;

  function keepBest(): void {
    seeds.sort((a, b) => coveredBy(b) - coveredBy(a));
    if (seeds.length <= most) return;
    seeds.length = most;
    leastCovered = coveredBy(seeds[most - 1]);
  }

  /** Takes the suffixes from `first` up to `end`, whose first `length` characters are the same. */
  function visit(first: number, end: number, length: number): void {
    let count = 0;
    for (let i = first; i < end; i++) {
      const position = positionOf(i);
      count += counts[position];
      suffixes[i] = (length < LONGEST_PIECE ? text[position + length] : BOUNDARY) * POSITIONS;
      suffixes[i] += position;
    }
    if (count < 2 || count * LONGEST_PIECE <= leastCovered) return;
    if (end - first > 1) suffixes.subarray(first, end).sort();
    const goesOn = characterOf(first) !== BOUNDARY && characterOf(first) === characterOf(end - 1);
    if (length > 1 && !goesOn && count * length > leastCovered) {
      seeds.push({ start: positionOf(first), length, count });
      if (seeds.length >= 2 * most) keepBest();
    }
    for (let next = first; first < end; first = next) {
      const character = characterOf(first);
      while (next < end && characterOf(next) === character) next++;
      if (character !== BOUNDARY) visit(first, next, length + 1);
    }
  }

  visit(0, text.length, 0);
  keepBest();
  return seeds;
}

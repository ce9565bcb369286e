// Learns a unigram model of subwords (Kudo, 2018). It starts with far too many pieces, and by turns
// estimates their probabilities and drops those that the text misses least.
import { sum } from '../../../common/numbers.js';
import { Lattice } from './lattice.js';
import type { Substring, Words } from './words.js';

const ESTIMATES_PER_ROUND = 2;
/** The share of the pieces that a round keeps. */
const SHRINKING = 0.75;
/** A piece that is expected less often than this in the whole text is of no use. */
const LEAST_COUNT = 0.5;

/**
 * Close to exp(digamma(count)), the Bayesian estimate, which takes half a use from each piece. Rare
 * pieces thus fade, while every piece keeps a probability above 0.
 */
function discounted(count: number): number {
  const floored = Math.max(count, LEAST_COUNT);
  return floored - 0.5 + 1 / (24 * floored - 5);
}

export function probabilitiesOf(pieces: Substring[]): Float64Array {
  const total = sum(pieces.map(({ count }) => discounted(count)));
  return Float64Array.from(pieces, ({ count }) => discounted(count) / total);
}

/** Expectation maximisation. It sets each piece's count. */
function estimate(lattice: Lattice, pieces: Substring[]): void {
  for (let i = 0; i < ESTIMATES_PER_ROUND; i++) {
    const counts = lattice.expectedCounts(probabilitiesOf(pieces));
    for (const [index, piece] of pieces.entries()) piece.count = counts[index];
  }
}

/** For each piece, how far the text's log-likelihood would fall if other pieces took over its uses. */
function lossesOf(lattice: Lattice, pieces: Substring[]): number[] {
  const probabilities = probabilitiesOf(pieces);
  const total = sum(pieces.map(({ count }) => count));
  return pieces.map((piece) => {
    const { count, length } = piece;
    if (length === 1) return Number.MAX_VALUE;
    if (count < LEAST_COUNT) return -1 / count;
    const others = lattice.replacementOf(piece, probabilities);
    const newTotal = total + count * (others.length - 1);
    const replaced = sum(others.map((other) => Math.log((pieces[other].count + count) / newTotal)));
    return count * Math.max(0, Math.log(count / total) - replaced);
  });
}

/**
 * Up to `size` of the candidates, with their counts. All single characters are among them. If the
 * text has use for fewer, `fills` says whether to make up the number with the best of the others.
 */
export function learnPieces(
  words: Words,
  candidates: Substring[],
  size: number,
  fills: boolean,
): Substring[] {
  // At first a long piece counts for more, since it competes with all of its parts.
  let pieces = candidates.map((piece) => ({ ...piece, count: piece.count * piece.length }));
  for (;;) {
    const lattice = new Lattice(words, pieces);
    estimate(lattice, pieces);
    const useful = pieces.filter(({ count, length }) => length === 1 || count >= LEAST_COUNT);
    if (pieces.length <= size) return fills ? pieces : useful;
    const kept = Math.max(size, Math.floor(SHRINKING * useful.length));
    const losses = lossesOf(lattice, pieces);
    const ranking = [...pieces.keys()].toSorted((a, b) => losses[b] - losses[a] || a - b);
    pieces = ranking.slice(0, kept).map((index) => pieces[index]);
  }
}

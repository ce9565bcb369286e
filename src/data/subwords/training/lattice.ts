// The ways to cut words into pieces. Every character is a piece, so each word has at least one.
import { NONE, PieceTrie, ROOT } from './piece-trie.js';
import { LONGEST_PIECE } from './seeds.js';
import { BOUNDARY, type Substring, type Words } from './words.js';

/** Calls `use` with the start and the length of each word. */
function forEachWord(text: Int32Array, use: (start: number, length: number) => void): void {
  for (let start = 0, end = 0; end < text.length; end++) {
    if (text[end] !== BOUNDARY) continue;
    if (end > start) use(start, end - start);
    start = end + 1;
  }
}

export class Lattice {
  private readonly trie: PieceTrie;
  private readonly longestWord: number;

  constructor(
    private readonly words: Words,
    pieces: Substring[],
  ) {
    this.trie = new PieceTrie(words.text, pieces);
    let longest = 0;
    forEachWord(words.text, (_, length) => (longest = Math.max(longest, length)));
    this.longestWord = longest;
  }

  /** How often each piece is used, if every cut of a word counts by its probability. */
  expectedCounts(probabilities: Float64Array): Float64Array {
    const { trie, longestWord } = this;
    const { text, counts } = this.words;
    const expected = new Float64Array(probabilities.length);
    // With rest(i) for the probability of the word from i on, ratios[i] is rest(i + 1) / rest(i).
    // Unlike rest itself, a ratio does not underflow in a long word, so no logarithms are needed.
    const ratios = new Float64Array(longestWord + 1).fill(1);
    // For each position, a row of the pieces that start there, by their length.
    const pieces = new Int32Array(longestWord * LONGEST_PIECE);
    const weights = new Float64Array(longestWord * LONGEST_PIECE);
    const rowLengths = new Int32Array(longestWord);
    /** How many of the word's occurrences have a cut at each position. */
    const cuts = new Float64Array(longestWord + 1);

    forEachWord(text, (start, length) => {
      for (let i = length - 1; i >= 0; i--) {
        let total = 0;
        let rest = 1;
        let n = 0;
        for (let node = ROOT; i + n < length; n++) {
          node = trie.child(node, text[start + i + n]);
          if (node === NONE) break;
          const piece = trie.pieceAt(node);
          pieces[i * LONGEST_PIECE + n] = piece;
          if (piece !== NONE) total += weights[i * LONGEST_PIECE + n] = probabilities[piece] * rest;
          rest *= ratios[i + n + 1];
        }
        rowLengths[i] = n;
        ratios[i] = 1 / total;
        cuts[i + 1] = 0;
      }
      cuts[0] = counts[start];
      for (let i = 0; i < length; i++) {
        for (let n = 0; n < rowLengths[i]; n++) {
          const piece = pieces[i * LONGEST_PIECE + n];
          if (piece === NONE) continue;
          const uses = cuts[i] * ratios[i] * weights[i * LONGEST_PIECE + n];
          expected[piece] += uses;
          cuts[i + n + 1] += uses;
        }
      }
    });
    return expected;
  }

  /** The likeliest cut of a piece's text into two or more other pieces. */
  replacementOf({ start, length }: Substring, probabilities: Float64Array): number[] {
    const { trie, words } = this;
    const best: { probability: number; piece: number; end: number }[] = [];
    best[length] = { probability: 1, piece: NONE, end: length };
    for (let i = length - 1; i >= 0; i--) {
      best[i] = { probability: -1, piece: NONE, end: length };
      for (let node = ROOT, end = i + 1; end <= length && end - i < length; end++) {
        node = trie.child(node, words.text[start + end - 1]);
        if (node === NONE) break;
        const piece = trie.pieceAt(node);
        if (piece === NONE) continue;
        const probability = probabilities[piece] * best[end].probability;
        if (probability > best[i].probability) best[i] = { probability, piece, end };
      }
    }
    const pieces: number[] = [];
    for (let i = 0; i < length; i = best[i].end) pieces.push(best[i].piece);
    return pieces;
  }
}

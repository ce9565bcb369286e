// The built-in trainer of SentencePiece models. It runs on a thread of its own, which a stop can end.
import { range, withCommas } from '../../../common/numbers.js';
import { readLineGroups } from '../../../io/lines.js';
import { type Piece, PieceType } from '../read-spm.js';
import { END, SPACE, UNKNOWN } from '../../vocabulary.js';
import { compileCharsmap } from '../charsmap.js';
import { formatUnigramModel } from '../write-spm.js';
import type { TrainerSettings } from './flags.js';
import { nmtNfkcRules } from './normalization.js';
import { findSeeds } from './seeds.js';
import { learnPieces, probabilitiesOf } from './unigram.js';
import { keepAlphabet, readWords, type Substring, type Words } from './words.js';

/** The pieces that come first, with Marian's ids. */
function reservedPieces(hasBytes: boolean): Piece[] {
  const bytes = range(hasBytes ? 256 : 0).map((byte) => ({
    text: `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
    score: 0,
    type: PieceType.byte,
  }));
  return [
    { text: END, score: 0, type: PieceType.control },
    { text: UNKNOWN, score: 0, type: PieceType.unknown },
    ...bytes,
  ];
}

/** The likeliest come first. */
function asPieces(learnt: Substring[], { text }: Words): Piece[] {
  const probabilities = probabilitiesOf(learnt);
  return learnt
    .map(({ start, length }, i) => ({
      text: String.fromCodePoint(...text.subarray(start, start + length)).replace(' ', SPACE),
      score: Math.fround(Math.log(probabilities[i])),
      type: PieceType.normal,
    }))
    .toSorted((a, b) => b.score - a.score || (a.text < b.text ? -1 : 1));
}

/** The .spm for a file of sentences, or why that text cannot give one of this size. */
export async function trainUnigramModel(
  path: string,
  size: number,
  settings: TrainerSettings,
): Promise<{ model: Uint8Array } | { refusal: string }> {
  const rules = nmtNfkcRules();
  const words = await readWords(readLineGroups(path), rules, settings.split_digits);
  const alphabet = keepAlphabet(words, settings.character_coverage);
  if (alphabet.length === 0) return { refusal: 'the corpus has no text' };

  const reserved = reservedPieces(settings.byte_fallback);
  const least = reserved.length + alphabet.length;
  if (size < least) {
    return {
      refusal: `${withCommas(size)} pieces are too few for the characters of the text. Raise dim-vocabs to ${least} or more`,
    };
  }
  const seeds = findSeeds(words, size);
  const most = least + seeds.length;
  if (size > most && settings.hard_vocab_limit) {
    return {
      refusal:
        `the text is too small for ${withCommas(size)} pieces. Lower dim-vocabs to ${most} or less, ` +
        'or add --hard_vocab_limit=false to sentencepiece-options',
    };
  }
  const wanted = size - reserved.length;
  const learnt = learnPieces(words, [...alphabet, ...seeds], wanted, settings.hard_vocab_limit);
  const pieces = [...reserved, ...asPieces(learnt, words)];
  return { model: formatUnigramModel(pieces, compileCharsmap(rules)) };
}

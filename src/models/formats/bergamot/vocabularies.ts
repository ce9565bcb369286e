// Bergamot takes ids from the .spm alone, and wants a multiple of eight of them.
import { inContext } from '../../../common/errors.js';
import { range, roundUp } from '../../../common/numbers.js';
import { isLanguageTag } from '../../../data/language-tag.js';
import { withReplacements } from '../../../data/subwords/charsmap.js';
import { opusReplacements } from '../../../data/subwords/opus-preprocessing.js';
import {
  type Piece,
  PieceType,
  readNormalization,
  readPieces,
} from '../../../data/subwords/read-spm.js';
import { type StoredVocabulary, unusedToken } from '../../../data/stored-vocabulary.js';
import { rewriteSpm } from '../../../data/subwords/write-spm.js';
import { END, SPACE, UNKNOWN } from '../../../data/vocabulary.js';

const OUTPUT_MULTIPLE = 8;

/** SentencePiece scores a character that it lacks so far below its rarest piece. */
const UNKNOWN_PENALTY = 10;
/** In a BPE model, merging into an unused piece then comes after all else. */
const UNUSED_SCORE = -1e9;

/** The pieces that text can be cut into, but that have no id. They count as unknown. */
function piecesWithoutId({ tokens, segmenter }: StoredVocabulary): string[] {
  const known = new Set(tokens);
  const isOfText = ({ type }: Piece): boolean =>
    type !== PieceType.control && type !== PieceType.unknown;
  return readPieces(segmenter!)
    .pieces.filter((piece) => isOfText(piece) && !known.has(piece.text))
    .map(({ text }) => text);
}

/** The tokens of one table of embeddings, which these vocabularies share, with the rows that must be added. */
function extendedTokens(
  vocabulary: StoredVocabulary,
  sharers: StoredVocabulary[],
): (string | undefined)[] {
  const added = sharers.flatMap((each) => (each.convention ? piecesWithoutId(each) : []));
  const known = new Set(vocabulary.tokens);
  const tokens = [
    ...vocabulary.tokens,
    ...[...new Set(added)].map((text) =>
      known.has(text) || !vocabulary.convention ? undefined : text,
    ),
  ];
  return range(roundUp(tokens.length, OUTPUT_MULTIPLE)).map((id) => tokens[id]);
}

function unused(text: string): Piece {
  return { text, score: UNUSED_SCORE, type: PieceType.unused };
}

/** A piece for each token, such that the segmenter cuts as before and its ids are the table's. */
function piecesOfTable(
  segmenter: Uint8Array,
  tokens: (string | undefined)[],
): (Piece | undefined)[] {
  const { pieces } = readPieces(segmenter);
  const own = new Map(pieces.map((piece) => [piece.text, piece]));
  const hasBytes = pieces.some(({ type }) => type === PieceType.byte);
  const rarest = pieces.reduce((least, { score }) => Math.min(least, score), 0);
  return tokens.map((text) => {
    if (!text || text.includes('\0')) return undefined;
    if (text === UNKNOWN) return { text, score: 0, type: PieceType.unknown };
    if (text === END) return { text, score: 0, type: PieceType.control };
    // The text is normalised before it is cut, and so has a space before the tag.
    if (isLanguageTag(text)) return { text: SPACE + text, score: 0, type: PieceType.userDefined };
    const piece = own.get(text);
    if (piece) return piece.type === PieceType.unknown ? unused(text) : piece;
    // A character that the segmenter lacks is looked up in the table, unless it is cut into bytes.
    if (!hasBytes && [...text].length === 1)
      return { text, score: rarest - UNKNOWN_PENALTY, type: PieceType.normal };
    return unused(text);
  });
}

function spmFor(vocabulary: StoredVocabulary, tokens: (string | undefined)[]): Uint8Array {
  const { convention } = vocabulary;
  const segmenter = vocabulary.segmenter!;
  if (!convention && tokens.length === vocabulary.tokens.length) return segmenter;
  const { addsFirstSpace, charsmap } = readNormalization(segmenter);
  if (convention && vocabulary.tokens.some(isLanguageTag) && !addsFirstSpace)
    throw new Error(
      'it has tags for languages, but its SentencePiece model has no add_dummy_prefix',
    );
  const pieces = convention ? piecesOfTable(segmenter, tokens) : readPieces(segmenter).pieces;
  return rewriteSpm(
    segmenter,
    tokens.map((_, id) => (pieces[id]?.text ? pieces[id] : unused(unusedToken(id)))),
    convention === 'opus-mt' ? withReplacements(charsmap, opusReplacements()) : charsmap,
  );
}

/**
 * A SentencePiece model for each side. Every token keeps its id. The ids that follow need new rows in the
 * model, which read as <unk> and are never written.
 */
export function bergamotSegmenters(
  vocabularies: StoredVocabulary[],
  shareEmbeddings: boolean,
): Uint8Array[] {
  return vocabularies.map((vocabulary) => {
    try {
      return spmFor(
        vocabulary,
        extendedTokens(vocabulary, shareEmbeddings ? vocabularies : [vocabulary]),
      );
    } catch (error) {
      throw inContext(
        `The format bergamot cannot express the vocabulary ${vocabulary.path}`,
        error,
      );
    }
  });
}

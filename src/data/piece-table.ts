// In OPUS-MT's and Hugging Face's models, SentencePiece only cuts the text. Ids come from a table.
import { excerpt, someOf } from '../common/errors.js';
import { isLanguageTag, LEADING_TAG } from './language-tag.js';
import { preprocessAsOpus } from './subwords/opus-preprocessing.js';
import type { PieceCoder, Segmenter } from './subwords/segmenter.js';
import { PieceType } from './subwords/read-spm.js';
import { PAD, type StoredVocabulary } from './stored-vocabulary.js';
import { idsOf, SPACE, UNKNOWN } from './vocabulary.js';

const BYTE_PIECES = /(?:<0x[\dA-F]{2}>)+/g;
/** A segmenter lists its most frequent pieces first. Its own table has nearly all of so many. */
const FREQUENT_PIECES = 300;

function requireSameText({ pieces }: Segmenter, ids: Map<string, number>): void {
  const frequent = pieces.filter(({ type }) => type === PieceType.normal).slice(0, FREQUENT_PIECES);
  const missing = frequent.filter(({ text }) => !ids.has(text)).map(({ text }) => text);
  if (missing.length > frequent.length / 2) {
    throw new Error(
      `it lacks most of the frequent pieces of its SentencePiece model, such as ${someOf(missing)}. ` +
        'The two must come from one model',
    );
  }
}

function textOfBytes(run: string): string {
  return Buffer.from(run.replaceAll(/<0x|>/g, ''), 'hex').toString();
}

export function tableCoder(
  segmenter: Segmenter,
  { tokens, convention }: StoredVocabulary,
  unknown: number,
): PieceCoder {
  const ids = idsOf(tokens);
  requireSameText(segmenter, ids);
  const prepare = convention === 'opus-mt' ? preprocessAsOpus : (line: string): string => line;
  const languageTags = tokens.filter(isLanguageTag);
  const pieceOf = new Map(segmenter.pieces.map((piece) => [piece.text, piece]));
  return {
    pieces: Array.from(
      tokens,
      (text = '') => pieceOf.get(text) ?? { text, score: 0, type: PieceType.control },
    ),
    special: convention === 'huggingface' && ids.has(PAD) ? [ids.get(PAD)!] : [],
    languageTags,
    objectionTo(line) {
      const tag = LEADING_TAG.exec(line)?.[1];
      if (!tag || ids.has(tag) || languageTags.length === 0) return undefined;
      return `the model has no language ${excerpt(tag)}. It has ${someOf(languageTags)}`;
    },
    cut(line) {
      const [start = '', ...tag] = LEADING_TAG.exec(line) ?? [];
      // A character that the segmenter lacks comes as itself, and the table may well have it.
      const pieces = segmenter.processor.encodePieces(prepare(line.slice(start.length)));
      return [...tag, ...pieces].map((piece) => ids.get(piece) ?? unknown);
    },
    join: (sentence) =>
      sentence
        .map((id) => tokens[id] ?? UNKNOWN)
        .join('')
        .replaceAll(BYTE_PIECES, textOfBytes)
        .replaceAll(SPACE, ' ')
        .trim(),
  };
}

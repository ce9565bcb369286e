// Vocabularies for raw text, which a SentencePiece model cuts into pieces.
import { inContext } from '../common/errors.js';
import { tableCoder } from './piece-table.js';
import { pieceJoiner } from './subwords/join-pieces.js';
import { loadSegmenter, type PieceCoder, type Segmenter } from './subwords/segmenter.js';
import { PieceType, readNormalization } from './subwords/read-spm.js';
import type { StoredVocabulary } from './stored-vocabulary.js';
import { unigramSampler } from './subwords/unigram-sampler.js';
import { END, idsOf, shortHash, type Vocabulary, wordVocabulary } from './vocabulary.js';

export interface PieceOptions {
  /** Input is pieces between spaces already. */
  'no-spm-encode'?: boolean;
  /** Output stays pieces between spaces. */
  'no-spm-decode'?: boolean;
}

function ownCoder(segmenter: Segmenter, model: Uint8Array): PieceCoder {
  const { pieces, processor } = segmenter;
  return {
    pieces,
    cut: (line) => processor.encodeIds(line),
    join: pieceJoiner(segmenter, readNormalization(model)),
    special: [],
  };
}

export async function pieceVocabulary(
  stored: StoredVocabulary,
  options: PieceOptions,
): Promise<Vocabulary> {
  const { path, tokens } = stored;
  try {
    const split = wordVocabulary(idsOf(tokens));
    const { end, unknown } = split;
    const segmenter = await loadSegmenter(stored.segmenter!);
    const { pieces, cut, join, special, ...checks } = stored.convention
      ? tableCoder(segmenter, stored, unknown)
      : ownCoder(segmenter, stored.segmenter!);
    if (!stored.convention && (tokens[end] !== END || pieces[unknown].type !== PieceType.unknown))
      throw new Error(`It is no SentencePiece model with ${END}`);
    const takesPieces = options['no-spm-encode'] ?? false;
    // Source and target often share a table, and then only their segmenters tell them apart.
    const fingerprint = (): string =>
      split.fingerprint() + (stored.convention ? `-${shortHash(stored.segmenter!)}` : '');
    return {
      ...split,
      fingerprint,
      objectionTo: undefined,
      ...checks,
      size: tokens.length,
      special: [...split.special, ...special],
      isRaw: true,
      encode: (line) => (takesPieces ? split.encode(line) : [...cut(line), end]),
      decode: (ids) =>
        options['no-spm-decode'] ? split.decode(ids) : join(ids.filter((id) => id !== end)),
      sampler: segmenter.isUnigram ? (alpha) => unigramSampler(pieces, alpha) : undefined,
      recipe: () => ({ path, fingerprint: fingerprint(), takesPieces, isReversed: false }),
    };
  } catch (error) {
    throw inContext(`Cannot read the vocabulary ${path}`, error);
  }
}

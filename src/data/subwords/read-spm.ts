// The pieces of a SentencePiece model file, which the library that encodes with it does not show.
import { BinaryReader, type WireType } from '@bufbuild/protobuf/wire';
import { LIMITS, pastLimit } from '../../common/limits.js';

/** Field numbers and enum values of sentencepiece_model.proto. */
export const MODEL = { pieces: 1, trainerSpec: 2, normalizerSpec: 3 };
export const PIECE = { text: 1, score: 2, type: 3 };
export const TRAINER_SPEC = {
  modelType: 3,
  vocabSize: 4,
  byteFallback: 35,
  unknownId: 40,
  beginId: 41,
  endId: 42,
};
export const NORMALIZER_SPEC = { name: 1, charsmap: 2 };
export const UNIGRAM = 1;
export const PieceType = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5, byte: 6 };

export interface Piece {
  text: string;
  /** In a unigram model, the log-probability. */
  score: number;
  type: number;
}

/** Calls the reader of each field that has one, and skips the others. */
export function readMessage(
  bytes: Uint8Array,
  fields: Record<number, (reader: BinaryReader) => unknown>,
): void {
  const reader = new BinaryReader(bytes);
  while (reader.pos < reader.len) {
    const [number, wireType]: [number, WireType] = reader.tag();
    if (fields[number]) fields[number](reader);
    else reader.skip(wireType);
  }
}

function readPiece(bytes: Uint8Array): Piece {
  const piece = { text: '', score: 0, type: PieceType.normal };
  readMessage(bytes, {
    [PIECE.text]: (reader) => (piece.text = reader.string()),
    [PIECE.score]: (reader) => (piece.score = reader.float()),
    [PIECE.type]: (reader) => (piece.type = reader.int32()),
  });
  return piece;
}

export function readPieces(bytes: Uint8Array): { pieces: Piece[]; isUnigram: boolean } {
  const model = { pieces: [] as Piece[], isUnigram: true };
  let normalizer: Uint8Array | undefined;
  readMessage(bytes, {
    [MODEL.pieces]: (reader) => {
      if (model.pieces.push(readPiece(reader.bytes())) > LIMITS.vocabularyEntries)
        throw pastLimit('it has', LIMITS.vocabularyEntries, 'entries');
    },
    [MODEL.trainerSpec]: (reader) =>
      readMessage(reader.bytes(), {
        [TRAINER_SPEC.modelType]: (spec) => (model.isUnigram = spec.int32() === UNIGRAM),
      }),
    [MODEL.normalizerSpec]: (reader) => (normalizer = reader.bytes()),
  });
  // It comes after the pieces, and a file that is cut between two fields is still well formed.
  if (!normalizer) throw new Error('it is cut short, or is no SentencePiece model');
  return model;
}

// What a SentencePiece model file holds, which the library that encodes with it does not show.
import { BinaryReader, type WireType } from '@bufbuild/protobuf/wire';
import { LIMITS, pastLimit } from '../../common/limits.js';
import { MODEL, NORMALIZER_SPEC, PIECE, TRAINER_SPEC, UNIGRAM } from './spm-fields.js';

export const PieceType = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5, byte: 6 };

export interface Piece {
  text: string;
  /** In a unigram model, the log-probability. */
  score: number;
  type: number;
}

export interface Pieces {
  readonly pieces: Piece[];
  readonly isUnigram: boolean;
}

/** How a model normalises text before it cuts it. */
export interface Normalization {
  /** What `readRules` reads. */
  charsmap: Buffer;
  addsFirstSpace: boolean;
  squeezesSpaces: boolean;
  /** Whether pieces end with their space, rather than begin with it. */
  hasSpacesLast: boolean;
  /** Whether it has rules for joined text too. */
  denormalizes: boolean;
}

/** Calls the reader of each field that has one, and skips the others. */
function readMessage(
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

/** A model is asked for its pieces when it is read, when it is loaded and when it is exported. */
const parsed = new WeakMap<Uint8Array, Pieces>();

export function readPieces(bytes: Uint8Array): Pieces {
  const known = parsed.get(bytes);
  if (known) return known;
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
  parsed.set(bytes, model);
  return model;
}

export function readNormalization(model: Uint8Array): Normalization {
  const found = {
    charsmap: Buffer.alloc(0),
    addsFirstSpace: true,
    squeezesSpaces: true,
    hasSpacesLast: false,
    denormalizes: false,
  };
  readMessage(model, {
    [MODEL.trainerSpec]: (reader) =>
      readMessage(reader.bytes(), {
        [TRAINER_SPEC.treatWhitespaceAsSuffix]: (spec) => (found.hasSpacesLast = spec.bool()),
      }),
    [MODEL.normalizerSpec]: (reader) =>
      readMessage(reader.bytes(), {
        [NORMALIZER_SPEC.charsmap]: (spec) => (found.charsmap = Buffer.from(spec.bytes())),
        [NORMALIZER_SPEC.addDummyPrefix]: (spec) => (found.addsFirstSpace = spec.bool()),
        [NORMALIZER_SPEC.removeExtraWhitespaces]: (spec) => (found.squeezesSpaces = spec.bool()),
      }),
    [MODEL.denormalizerSpec]: (reader) =>
      readMessage(reader.bytes(), {
        [NORMALIZER_SPEC.charsmap]: (spec) => (found.denormalizes = spec.bytes().length > 0),
      }),
  });
  return found;
}

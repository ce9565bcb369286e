import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import {
  MODEL,
  NORMALIZER_SPEC,
  PIECE,
  type Piece,
  PieceType,
  TRAINER_SPEC,
  UNIGRAM,
} from './read-spm.js';

/** The .spm file of a unigram model that has no <s>, and normalises by the nmt_nfkc `charsmap`. */
export function formatUnigramModel(pieces: Piece[], charsmap: Uint8Array): Uint8Array {
  const { Varint, LengthDelimited, Bit32 } = WireType;
  const writer = new BinaryWriter();
  for (const { text, score, type } of pieces) {
    writer.tag(MODEL.pieces, LengthDelimited).fork();
    writer.tag(PIECE.text, LengthDelimited).string(text);
    writer.tag(PIECE.score, Bit32).float(score);
    if (type !== PieceType.normal) writer.tag(PIECE.type, Varint).int32(type);
    writer.join();
  }

  const idOf = (wanted: number): number => pieces.findIndex(({ type }) => type === wanted);
  writer.tag(MODEL.trainerSpec, LengthDelimited).fork();
  writer.tag(TRAINER_SPEC.modelType, Varint).int32(UNIGRAM);
  writer.tag(TRAINER_SPEC.vocabSize, Varint).int32(pieces.length);
  writer.tag(TRAINER_SPEC.byteFallback, Varint).bool(idOf(PieceType.byte) >= 0);
  writer.tag(TRAINER_SPEC.unknownId, Varint).int32(idOf(PieceType.unknown));
  writer.tag(TRAINER_SPEC.beginId, Varint).int32(-1);
  writer.tag(TRAINER_SPEC.endId, Varint).int32(idOf(PieceType.control));
  writer.join();

  writer.tag(MODEL.normalizerSpec, LengthDelimited).fork();
  writer.tag(NORMALIZER_SPEC.name, LengthDelimited).string('nmt_nfkc');
  writer.tag(NORMALIZER_SPEC.charsmap, LengthDelimited).bytes(charsmap);
  return writer.join().finish();
}

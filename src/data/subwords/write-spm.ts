// Writes a SentencePiece model: a new one, or one that has other pieces than before.
import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { type Piece, PieceType } from './read-spm.js';
import { MODEL, NORMALIZER_SPEC, PIECE, TRAINER_SPEC, UNIGRAM } from './spm-fields.js';

const { Varint, LengthDelimited, Bit32 } = WireType;

function writePieces(pieces: Piece[]): BinaryWriter {
  const writer = new BinaryWriter();
  for (const { text, score, type } of pieces) {
    writer.tag(MODEL.pieces, LengthDelimited).fork();
    writer.tag(PIECE.text, LengthDelimited).string(text);
    writer.tag(PIECE.score, Bit32).float(score);
    if (type !== PieceType.normal) writer.tag(PIECE.type, Varint).int32(type);
    writer.join();
  }
  return writer;
}

/** The .spm file of a unigram model that has no <s>, and normalises by the nmt_nfkc `charsmap`. */
export function formatUnigramModel(pieces: Piece[], charsmap: Uint8Array): Uint8Array {
  const writer = writePieces(pieces);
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

interface Field {
  number: number;
  wireType: WireType;
  /** What follows the tag. */
  raw: Uint8Array;
}

function fieldsOf(message: Uint8Array): Field[] {
  const fields: Field[] = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
    const [number, wireType] = reader.tag();
    fields.push({ number, wireType, raw: reader.skip(wireType) });
  }
  return fields;
}

function copyAllBut(left: number[], fields: Field[], writer: BinaryWriter): BinaryWriter {
  for (const { number, wireType, raw } of fields)
    if (!left.includes(number)) writer.tag(number, wireType).raw(raw);
  return writer;
}

/** The model `segmenter` with these pieces and this `charsmap`. Its other settings stay. */
export function rewriteSpm(
  segmenter: Uint8Array,
  pieces: Piece[],
  charsmap: Uint8Array,
): Uint8Array {
  const fields = fieldsOf(segmenter);
  const { raw } = fields.findLast(({ number }) => number === MODEL.normalizerSpec)!;
  // The library would refuse a model whose recorded samples are now cut otherwise.
  const left = [MODEL.pieces, MODEL.normalizerSpec, MODEL.selfTestData];
  const writer = copyAllBut(left, fields, writePieces(pieces));
  writer.tag(MODEL.normalizerSpec, LengthDelimited).fork();
  copyAllBut([NORMALIZER_SPEC.charsmap], fieldsOf(new BinaryReader(raw).bytes()), writer);
  writer.tag(NORMALIZER_SPEC.charsmap, LengthDelimited).bytes(charsmap);
  return writer.join().finish();
}

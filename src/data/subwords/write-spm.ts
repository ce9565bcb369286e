// Writes a SentencePiece model again, with other pieces.
import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type { Piece } from './read-spm.js';
import { withReplacements } from '../../models/formats/bergamot/character-map.js';

/** Field numbers of sentencepiece_model.proto. */
const MODEL = { pieces: 1, normalizerSpec: 3, selfTestData: 4 };
const PIECE = { text: 1, score: 2, type: 3 };
const NORMALIZER_SPEC = { precompiledCharsmap: 2, addDummyPrefix: 3 };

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

function readerOf(fields: Field[], number: number): BinaryReader | undefined {
  const field = fields.findLast((each) => each.number === number);
  return field && new BinaryReader(field.raw);
}

function copyAllBut(left: number[], fields: Field[], writer: BinaryWriter): BinaryWriter {
  for (const { number, wireType, raw } of fields)
    if (!left.includes(number)) writer.tag(number, wireType).raw(raw);
  return writer;
}

function normalizerOf(model: Field[]): Field[] {
  return fieldsOf(readerOf(model, MODEL.normalizerSpec)!.bytes());
}

/** Whether the first word of a text begins with a space, as the others do. */
export function addsFirstSpace(segmenter: Uint8Array): boolean {
  const normalizer = normalizerOf(fieldsOf(segmenter));
  return readerOf(normalizer, NORMALIZER_SPEC.addDummyPrefix)?.bool() ?? true;
}

function formatNormalizer(fields: Field[], replacements: Map<string, string>): Uint8Array {
  const number = NORMALIZER_SPEC.precompiledCharsmap;
  const map = readerOf(fields, number)?.bytes() ?? new Uint8Array();
  return copyAllBut([number], fields, new BinaryWriter())
    .tag(number, WireType.LengthDelimited)
    .bytes(replacements.size > 0 ? withReplacements(map, replacements) : map)
    .finish();
}

/** `replacements` are made in a text before it is cut. */
export function rewriteSpm(
  segmenter: Uint8Array,
  pieces: Piece[],
  replacements: Map<string, string>,
): Uint8Array {
  const writer = new BinaryWriter();
  for (const { text, score, type } of pieces) {
    writer.tag(MODEL.pieces, WireType.LengthDelimited).fork();
    writer.tag(PIECE.text, WireType.LengthDelimited).string(text);
    writer.tag(PIECE.score, WireType.Bit32).float(score);
    writer.tag(PIECE.type, WireType.Varint).int32(type).join();
  }
  const fields = fieldsOf(segmenter);
  // The library would refuse a model whose recorded samples are now cut otherwise.
  return copyAllBut([MODEL.pieces, MODEL.normalizerSpec, MODEL.selfTestData], fields, writer)
    .tag(MODEL.normalizerSpec, WireType.LengthDelimited)
    .bytes(formatNormalizer(normalizerOf(fields), replacements))
    .finish();
}

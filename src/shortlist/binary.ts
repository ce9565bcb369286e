// Marian's binary shortlist: six u64 (magic, checksum, first, best, and the lengths of two arrays),
// u64 offsets, and u32 target ids.
import { range, withCommas } from '../common/numbers.js';
import { shortHash, type Vocabulary } from '../data/vocabulary.js';
import { SHORTLIST_MAGIC } from '../io/signatures.js';
import { type Shortlist, shortlistOf, tableFingerprint, targetsOf } from './shortlist.js';

const HEADER_NUMBERS = 6;
const HEADER_BYTES = 8 * HEADER_NUMBERS;
const STAMP_BITS = 64;
const REMAKE = 'Make one for this model with graphgroup shortlist';

/**
 * The form has no field that names its vocabularies. So their hash stands before the first token's
 * targets, where no offset points and no other program looks. Each bit is an id, 0 or 1, since Marian
 * checks that all ids are in the vocabulary.
 */
function stampOf(vocabularies: Vocabulary[]): number[] {
  const hash = BigInt(`0x${shortHash(vocabularies.map(tableFingerprint).join(' '))}`);
  return range(STAMP_BITS).map((bit) => Number((hash >> BigInt(bit)) & 1n));
}

/** Of the whole u64s after the checksum itself. */
function checksumOf(bytes: Buffer): bigint {
  let hash = 0n;
  for (let at = 16; at + 8 <= bytes.length; at += 8) {
    const mixed = bytes.readBigUInt64LE(at) + 0x9e3779b9n + (hash << 6n) + (hash >> 2n);
    hash = BigInt.asUintN(64, hash ^ mixed);
  }
  return hash;
}

/** Has a row for each source id, and the two entries that Marian's readers cannot do without. */
function completed(shortlist: Shortlist, [source, target]: Vocabulary[]): Shortlist {
  const rows = range(source.size).map((id) => [...targetsOf(shortlist, id)]);
  // They add no end marker of their own, and every sentence has the source's.
  rows[source.end].push(target.end);
  // Their check takes an empty last row for damage.
  if (rows.at(-1)!.length === 0) rows.at(-1)!.push(target.end);
  return shortlistOf(rows, shortlist.first, shortlist.best);
}

export function formatBinary(shortlist: Shortlist, vocabularies: Vocabulary[]): Buffer {
  const { first, best, offsets, targets } = completed(shortlist, vocabularies);
  const ids = new Uint32Array(STAMP_BITS + targets.length);
  ids.set(stampOf(vocabularies));
  ids.set(targets, STAMP_BITS);
  const header = [SHORTLIST_MAGIC, 0, first, best, offsets.length, ids.length];
  const numbers = [...header, ...offsets.map((offset) => STAMP_BITS + offset)];
  const parts = [BigUint64Array.from(numbers, BigInt), ids];
  const bytes = Buffer.concat(parts.map(({ buffer }) => Buffer.from(buffer)));
  bytes.writeBigUInt64LE(checksumOf(bytes), 8);
  return bytes;
}

function parseUnchecked(bytes: Buffer): Shortlist {
  const damaged = (sign: string): Error =>
    new Error(`it is damaged: ${sign}. Download it or make it again`);
  if (bytes.length < HEADER_BYTES) throw damaged('it ends within its header');
  const numberAt = (index: number): number => Number(bytes.readBigUInt64LE(8 * index));
  const [first, best, offsetCount, idCount] = [2, 3, 4, 5].map(numberAt);
  const idsStart = HEADER_BYTES + 8 * offsetCount;
  const claimed = idsStart + 4 * idCount;
  if (claimed !== bytes.length) {
    throw damaged(
      `its header describes ${withCommas(claimed)} bytes, but it has ${withCommas(bytes.length)}`,
    );
  }
  if (checksumOf(bytes) !== bytes.readBigUInt64LE(8)) throw damaged('its checksum is wrong');

  const offsets = new Uint32Array(offsetCount);
  for (let i = 0; i < offsetCount; i++) {
    const offset = numberAt(HEADER_NUMBERS + i);
    if (offset > idCount || (i > 0 && offset < offsets[i - 1]))
      throw damaged('its offsets are out of order');
    offsets[i] = offset;
  }
  const targets = new Uint32Array(idCount);
  Buffer.from(targets.buffer).set(bytes.subarray(idsStart));
  return { first, best, offsets, targets };
}

/** Fails if the file is damaged, or shows that it is for other vocabularies. */
export function parseBinary(bytes: Buffer, vocabularies: Vocabulary[]): Shortlist {
  const shortlist = parseUnchecked(bytes);
  const { offsets, targets } = shortlist;
  const [source, target] = vocabularies;
  const isStamped = offsets[0] === STAMP_BITS;
  // One of Firefox's files lacks the last token's row.
  if (offsets.length !== source.size + 1 && (isStamped || offsets.length !== source.size)) {
    throw new Error(
      `it is for a source vocabulary of ${withCommas(Math.max(offsets.length - 1, 0))} tokens, ` +
        `but the model's has ${withCommas(source.size)}. ${REMAKE}`,
    );
  }
  if (isStamped && stampOf(vocabularies).some((bit, i) => bit !== targets[i]))
    throw new Error(`it was made for other vocabularies than the model's. ${REMAKE}`);
  const outside = targets.find((id) => id >= target.size);
  if (outside !== undefined) {
    throw new Error(
      `it has the target id ${outside}, but the model's vocabulary has ${withCommas(target.size)} tokens. ${REMAKE}`,
    );
  }
  return shortlist;
}

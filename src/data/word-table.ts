// A vocabulary as a hash table over UTF-8 bytes, so that text is encoded without making strings.

const SPACE = 0x20;
/** A word's first eight bytes are read at once, as two little-endian integers. */
const STEP = 8;
/** By a word's length, the bits of the two that belong to it. */
const LOW_MASKS = Int32Array.of(0, 0xff, 0xffff, 0xffffff, -1, -1, -1, -1, -1);
const HIGH_MASKS = Int32Array.of(0, 0, 0, 0, 0, 0xff, 0xffff, 0xffffff, -1);
/** A text must have this many bytes to spare after its last sentence. */
export const SPARE_BYTES = STEP;

/** The fields of a slot. Most words are all in LOW and HIGH, their first eight bytes. A free slot has length 0. */
const LOW = 0;
const HIGH = 1;
const LENGTH = 2;
const ID = 3;
const FIELDS = 4;

/** Its arrays are shared memory, so all threads read one copy. */
export interface WordTable {
  /** A power of two of them, at most half in use. A word is in the first free one from its hash on. */
  slots: Int32Array;
  /** The words, and for each slot where its word begins in them. */
  spellings: Uint8Array;
  starts: Int32Array;
  end: number;
  unknown: number;
  /** Whether a sentence is encoded backwards. */
  isReversed: boolean;
}

function sharedIntegers(count: number): Int32Array {
  return new Int32Array(new SharedArrayBuffer(count * Int32Array.BYTES_PER_ELEMENT));
}

export function viewOf({ buffer, byteOffset, length }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, length);
}

/** How many of an integer's bytes come before its first space, from 0 to 4. A branch here would often be mispredicted. */
function bytesBeforeSpace(bytes: number): number {
  const zeroed = bytes ^ 0x20202020;
  const marks = ((zeroed - 0x01010101) | 0) & ~zeroed & 0x80808080;
  return (32 - Math.clz32(~marks & ((marks - 1) | 0))) >> 3;
}

/** A multiple of FIELDS. */
function hashOf(low: number, high: number, text: DataView, start: number, length: number): number {
  let hash = Math.imul(low, 0x9e3779b1) ^ Math.imul(high, 0x85ebca6b);
  for (let i = STEP; i < length; i++) hash = Math.imul(hash ^ text.getUint8(start + i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x7feb352d);
  return (hash ^ (hash >>> 15)) & -FIELDS;
}

export function wordTable(idOf: Map<string, number>, end: number, unknown: number): WordTable {
  const slotCount = 2 ** Math.ceil(Math.log2(2 * idOf.size + 1));
  const slots = sharedIntegers(slotCount * FIELDS);
  const starts = sharedIntegers(slotCount);
  let bytes = SPARE_BYTES;
  for (const word of idOf.keys()) bytes += Buffer.byteLength(word);
  const spellings = Buffer.from(new SharedArrayBuffer(bytes));
  const text = viewOf(spellings);
  let start = 0;
  for (const [word, id] of idOf) {
    // No text has half of a surrogate pair, and in UTF-8 that would pass for U+FFFD.
    if (word === '' || /\p{Surrogate}/u.test(word)) continue;
    const length = spellings.write(word, start);
    const low = text.getInt32(start, true) & LOW_MASKS[Math.min(length, STEP)];
    const high = text.getInt32(start + 4, true) & HIGH_MASKS[Math.min(length, STEP)];
    let slot = hashOf(low, high, text, start, length) & (slots.length - 1);
    while (slots[slot + LENGTH] > 0) slot = (slot + FIELDS) & (slots.length - 1);
    slots[slot + LOW] = low;
    slots[slot + HIGH] = high;
    slots[slot + LENGTH] = length;
    slots[slot + ID] = id;
    starts[slot / FIELDS] = start;
    start += length;
  }
  const plain = new Uint8Array(spellings.buffer);
  return { slots, spellings: plain, starts, end, unknown, isReversed: false };
}

function isSpelled(table: WordTable, slot: number, text: DataView, start: number): boolean {
  const spelling = table.starts[slot / FIELDS];
  for (let i = table.slots[slot + LENGTH] - 1; i >= STEP; i--)
    if (table.spellings[spelling + i] !== text.getUint8(start + i)) return false;
  return true;
}

/** The most ids that a sentence of so many bytes can have, with its end marker. */
export function mostIds(bytes: number): number {
  return (bytes >> 1) + 2;
}

/** Writes the ids of the sentence from `start` to `end` of `text` into `ids` at `first`. Returns where they end. */
export function encodeBytes(
  table: WordTable,
  text: DataView,
  start: number,
  end: number,
  ids: Int32Array,
  first: number,
): number {
  const { slots, unknown } = table;
  const mask = slots.length - 1;
  let count = first;
  for (let at = start, length = 0; at < end; at += length + 1) {
    let low = text.getInt32(at, true);
    let high = text.getInt32(at + 4, true);
    length = bytesBeforeSpace(low);
    length += bytesBeforeSpace(high) & -(length >> 2);
    if (length === STEP) while (at + length < end && text.getUint8(at + length) !== SPACE) length++;
    if (length > end - at) length = end - at;
    if (length === 0) continue;
    low &= LOW_MASKS[Math.min(length, STEP)];
    high &= HIGH_MASKS[Math.min(length, STEP)];
    let id = unknown;
    let slot = hashOf(low, high, text, at, length) & mask;
    for (; slots[slot + LENGTH] > 0; slot = (slot + FIELDS) & mask) {
      if (slots[slot + LOW] !== low || slots[slot + HIGH] !== high) continue;
      if (slots[slot + LENGTH] !== length) continue;
      if (length > STEP && !isSpelled(table, slot, text, at)) continue;
      id = slots[slot + ID];
      break;
    }
    ids[count++] = id;
  }
  if (table.isReversed) ids.subarray(first, count).reverse();
  ids[count] = table.end;
  return count + 1;
}

/** With the end marker. */
export function encodeString(table: WordTable, line: string): number[] {
  const text = Buffer.from(line + ' '.repeat(SPARE_BYTES));
  const end = text.length - SPARE_BYTES;
  const ids = new Int32Array(mostIds(end));
  return [...ids.subarray(0, encodeBytes(table, viewOf(text), 0, end, ids, 0))];
}

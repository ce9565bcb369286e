// Rules of normalisation in the form that a .spm holds them: the length of a trie, the trie, and the
// replacements, each ended by a zero byte. The trie is over the UTF-8 bytes of what is replaced, and is
// laid out as a double array of the darts-clone library.

/** Each rule replaces a text. Where several match, the longest counts. */
export type Rules = Map<string, string>;

/** A node's child for a byte is the unit at `base ^ byte`, so all its children lie in one block. */
const BLOCK = 256;
/** A unit is either this bit and a value, or a byte, HAS_VALUE, and from bit 10 the way to a base. */
const IS_VALUE = 0x8000_0000;
const HAS_VALUE = 0x100;
/** Marks a way that is counted in blocks. */
const IN_BLOCKS = 0x200;
const OFFSET_SHIFT = 10;
/** Gaps further back than this are left empty, which bounds the search for one. */
const SEARCHED_UNITS = 2 * BLOCK;

const DAMAGED = 'its rules of normalisation are damaged';

interface Node {
  base: number;
  /** Whether a key ends here. Its value is then the unit at `base`. */
  hasValue: boolean;
}

interface Child extends Node {
  byte: number;
}

function unitOf(position: number, { byte, base, hasValue }: Child): number {
  const offset = (position ^ base) * 2 ** OFFSET_SHIFT;
  if (offset >= IS_VALUE) throw new Error('its rules of normalisation are too many');
  return offset | (hasValue ? HAS_VALUE : 0) | byte;
}

/** `entries` are sorted by their keys, which have a character for each byte. */
function doubleArray(entries: { key: string; value: number }[]): number[] {
  // The root's unit comes first. A lookup checks only a unit's byte, so no two nodes share a base.
  const units: (number | undefined)[] = [0];
  const bases = new Set([0]);
  /** Nodes with the same contents are stored once. */
  const stored = new Map<string, Node>();

  function store(children: Child[], value?: number): Node {
    const hasValue = value !== undefined;
    const bytes = [...(hasValue ? [0] : []), ...children.map(({ byte }) => byte)];
    let first = Math.max(0, units.length - SEARCHED_UNITS);
    const fits = (base: number): boolean =>
      bytes.every((byte) => units[base ^ byte] === undefined) && !bases.has(base);
    while (units[first] !== undefined || !fits(first ^ bytes[0])) first++;
    const base = first ^ bytes[0];
    bases.add(base);
    if (hasValue) units[base] = IS_VALUE + value;
    for (const child of children) units[base ^ child.byte] = unitOf(base ^ child.byte, child);
    return { base, hasValue };
  }

  /** The node of the entries from `start` up to `end`, whose first `depth` bytes are the same. */
  function nodeOf(start: number, end: number, depth: number): Node {
    const value = entries[start].key.length === depth ? entries[start++].value : undefined;
    const children: Child[] = [];
    let contents = String(value);
    for (let next = start; start < end; start = next) {
      const byte = entries[start].key.charCodeAt(depth);
      while (next < end && entries[next].key.charCodeAt(depth) === byte) next++;
      const { base, hasValue } = nodeOf(start, next, depth + 1);
      children.push({ byte, base, hasValue });
      contents += ` ${byte}:${base}`;
    }
    if (!stored.has(contents)) stored.set(contents, store(children, value));
    return stored.get(contents)!;
  }

  units[0] = unitOf(0, { byte: 0, ...nodeOf(0, entries.length, 0) });
  // An empty unit is marked as a value, which no byte matches.
  const length = Math.ceil(units.length / BLOCK) * BLOCK;
  return Array.from({ length }, (_, i) => units[i] ?? IS_VALUE);
}

export function compileCharsmap(rules: Rules): Buffer {
  const replacements = [...new Set(rules.values())];
  const offsets = new Map<string, number>();
  let offset = 0;
  for (const replacement of replacements) {
    offsets.set(replacement, offset);
    offset += Buffer.byteLength(replacement) + 1;
  }
  const entries = [...rules]
    .map(([from, to]) => ({ key: Buffer.from(from).toString('latin1'), value: offsets.get(to)! }))
    .toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const units = doubleArray(entries);
  const trie = Uint32Array.from([4 * units.length, ...units]);
  return Buffer.concat([Buffer.from(trie.buffer), Buffer.from(`${replacements.join('\0')}\0`)]);
}

export function readRules(map: Buffer): Rules {
  const rules: Rules = new Map();
  if (map.length === 0) return rules;
  const trieBytes = map.readUInt32LE(0);
  if (4 + trieBytes > map.length || trieBytes % (4 * BLOCK) !== 0) throw new Error(DAMAGED);
  const replacements = map.subarray(4 + trieBytes);
  const unitAt = (index: number): number => map.readUInt32LE(4 + 4 * index);
  const children = new Map<number, number[]>();
  for (let index = 0; index < trieBytes / 4; index++) {
    const byte = unitAt(index) & 0xff;
    const isValue = unitAt(index) & IS_VALUE;
    if (isValue || byte === 0) continue;
    if (!children.has(index ^ byte)) children.set(index ^ byte, []);
    children.get(index ^ byte)!.push(index);
  }
  const key = Buffer.alloc(1024);
  function visit(index: number, depth: number): void {
    if (depth === key.length) throw new Error(DAMAGED);
    const unit = unitAt(index);
    const base = index ^ ((unit >>> OFFSET_SHIFT) * (unit & IN_BLOCKS ? BLOCK : 1));
    if (unit & HAS_VALUE) {
      const start = unitAt(base) & ~IS_VALUE;
      const replacement = replacements.toString('utf8', start, replacements.indexOf(0, start));
      rules.set(key.toString('utf8', 0, depth), replacement);
    }
    for (const child of children.get(base) ?? []) {
      key[depth] = child ^ base;
      visit(child, depth + 1);
    }
  }
  visit(0, 0);
  return rules;
}

/** `map`, which may be empty, with rules for single characters. Each displaces all that begin with it. */
export function withReplacements(map: Buffer, replacements: Rules): Buffer {
  const kept = [...readRules(map)].filter(([[first]]) => !replacements.has(first));
  return compileCharsmap(new Map([...kept, ...replacements]));
}

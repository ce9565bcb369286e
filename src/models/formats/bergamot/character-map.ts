// Adds rules to the `precompiled_charsmap` with which a SentencePiece model normalises text.
//
// The map is the length of a trie in bytes, the trie, and replacements that each end in a zero byte.
// The trie is a double array of 32-bit units. The children of a node lie in one block of 256 units, at
// `base ^ byte`. If a rule ends at the node, the unit at `base` says where its replacement begins.

const BLOCK = 256;
/** Marks a unit that no byte leads to. */
const VALUE = 0x80000000;
const ENDS_RULE = 0x100;
/** Marks an offset that is counted in blocks. */
const IN_BLOCKS = 0x200;
const OFFSET_SHIFT = 10;

interface Node {
  base: number;
  endsRule: boolean;
}

/** The bytes that are still to be matched, and where the replacement begins. */
type Rule = [bytes: Uint8Array, replacement: number];

/** Nodes are shared between rules, so one that changes is copied to a new block. */
class Trie {
  /** The nodes that only end a rule, by its replacement. */
  private readonly leaves = new Map<number, Node>();

  constructor(readonly units: number[]) {}

  add(rules: Rule[]): void {
    const isEmpty = this.units.length === 0;
    if (isEmpty) this.newBlock();
    this.link(0, 0, this.extended(isEmpty ? undefined : this.nodeAt(0), rules));
  }

  private extended(old: Node | undefined, rules: Rule[]): Node {
    const base = this.newBlock();
    const ending = rules.find(([bytes]) => bytes.length === 0);
    if (ending) this.units[base] = VALUE + ending[1];
    else if (old?.endsRule) this.units[base] = this.units[old.base];
    for (let byte = 1; byte < BLOCK; byte++) {
      const kept = old && this.child(old, byte);
      const further = rules
        .filter(([bytes]) => bytes[0] === byte)
        .map(([bytes, replacement]): Rule => [bytes.subarray(1), replacement]);
      const child = further.length > 0 ? this.childWith(kept, further) : kept;
      if (child) this.link(base ^ byte, byte, child);
    }
    return { base, endsRule: Boolean(ending ?? old?.endsRule) };
  }

  /** A rule is for a whole character, so it also takes the place of longer ones that begin with it. */
  private childWith(old: Node | undefined, rules: Rule[]): Node {
    const [[bytes, replacement]] = rules;
    if (bytes.length > 0) return this.extended(old, rules);
    const leaf = this.leaves.get(replacement) ?? this.extended(undefined, rules);
    this.leaves.set(replacement, leaf);
    return leaf;
  }

  private newBlock(): number {
    return this.units.push(...Array<number>(BLOCK).fill(VALUE)) - BLOCK;
  }

  private nodeAt(place: number): Node {
    const unit = this.units[place];
    const offset = (unit >>> OFFSET_SHIFT) * (unit & IN_BLOCKS ? BLOCK : 1);
    return { base: place ^ offset, endsRule: (unit & ENDS_RULE) !== 0 };
  }

  private child({ base }: Node, byte: number): Node | undefined {
    const place = base ^ byte;
    return (this.units[place] & (VALUE | 0xff)) === byte ? this.nodeAt(place) : undefined;
  }

  private link(place: number, byte: number, { base, endsRule }: Node): void {
    const unit = (place ^ base) * 2 ** OFFSET_SHIFT + (endsRule ? ENDS_RULE : 0) + byte;
    if (unit >= VALUE) throw new Error('its rules of normalisation are too many to add to');
    this.units[place] = unit;
  }
}

/** `map`, which may be empty, with a rule for each character in `replacements`. */
export function withReplacements(map: Uint8Array, replacements: Map<string, string>): Uint8Array {
  const old = Buffer.from(map.length > 0 ? map : new Uint8Array(4));
  const trieEnd = 4 + old.readUInt32LE();
  if (trieEnd > old.length || (trieEnd - 4) % (4 * BLOCK) !== 0)
    throw new Error('its rules of normalisation are damaged');
  const trie = new Trie([...new Uint32Array(Uint8Array.from(old.subarray(4, trieEnd)).buffer)]);

  let texts = old.subarray(trieEnd);
  const starts = new Map<string, number>();
  for (const text of new Set(replacements.values())) {
    starts.set(text, texts.length);
    texts = Buffer.concat([texts, Buffer.from(`${text}\0`)]);
  }
  trie.add([...replacements].map(([from, to]) => [Buffer.from(from), starts.get(to)!]));
  const units = Uint32Array.from([4 * trie.units.length, ...trie.units]);
  return Buffer.concat([new Uint8Array(units.buffer), texts]);
}

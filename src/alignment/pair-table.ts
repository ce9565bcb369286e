// A hash table of the source and target tokens that occur together, in one buffer.

/** 0 explains the target by the source, and 1 the source by the target. It is also the side that is given. */
export type Direction = 0 | 1;

export const ABSENT = -1;

/** Two ids, two float32 probabilities and two float64 counts, so that a look-up reads one cache line. */
const SLOT_BYTES = 32;
const FIRST_SLOTS = 2 ** 12;
const MOST_FILLED = 0.6;

export class PairTable {
  size = 0;
  /** Each id is stored plus 1, so that 0 marks a free slot. */
  private readonly ids: Int32Array;
  private readonly singles: Float32Array;
  private readonly doubles: Float64Array;

  constructor(readonly slots = FIRST_SLOTS) {
    const buffer = new ArrayBuffer(slots * SLOT_BYTES);
    this.ids = new Int32Array(buffer);
    this.singles = new Float32Array(buffer);
    this.doubles = new Float64Array(buffer);
  }

  hasRoomFor(pairs: number): boolean {
    return this.size + pairs <= MOST_FILLED * this.slots;
  }

  /** The slot of a pair, or `ABSENT`. */
  find(source: number, target: number): number {
    const slot = this.probe(source, target);
    return this.ids[8 * slot] === 0 ? ABSENT : slot;
  }

  /** The slot of a pair. If it is new, the table must have room. */
  add(source: number, target: number): number {
    const slot = this.probe(source, target);
    if (this.ids[8 * slot] === 0) {
      this.ids[8 * slot] = source + 1;
      this.ids[8 * slot + 1] = target + 1;
      this.size++;
    }
    return slot;
  }

  idAt(slot: number, side: Direction): number {
    return this.ids[8 * slot + side] - 1;
  }

  probability(slot: number, direction: Direction): number {
    return this.singles[8 * slot + 2 + direction];
  }

  count(slot: number, direction: Direction): number {
    return this.doubles[4 * slot + 2 + direction];
  }

  addCount(slot: number, direction: Direction, count: number): void {
    this.doubles[4 * slot + 2 + direction] += count;
  }

  /** Also clears the count. */
  setProbability(slot: number, direction: Direction, probability: number): void {
    this.singles[8 * slot + 2 + direction] = probability;
    this.doubles[4 * slot + 2 + direction] = 0;
  }

  forEachSlot(visit: (slot: number) => void): void {
    for (let slot = 0; slot < this.slots; slot++) if (this.ids[8 * slot] !== 0) visit(slot);
  }

  /** A table of so many slots, a power of two, with the pairs that are kept. */
  copy(slots: number, isKept: (slot: number) => boolean = () => true): PairTable {
    const copy = new PairTable(slots);
    this.forEachSlot((slot) => {
      if (!isKept(slot)) return;
      const to = copy.add(this.idAt(slot, 0), this.idAt(slot, 1));
      for (let i = 2; i < 8; i++) copy.ids[8 * to + i] = this.ids[8 * slot + i];
    });
    return copy;
  }

  /** The slot that has the pair, or the free one where it belongs. */
  private probe(source: number, target: number): number {
    const { ids } = this;
    const mask = this.slots - 1;
    const mixed = Math.imul(source, 0x9e3779b1) + target;
    const hash = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
    for (let slot = (hash ^ (hash >>> 16)) & mask; ; slot = (slot + 1) & mask) {
      const found = ids[8 * slot];
      if (found === 0 || (found === source + 1 && ids[8 * slot + 1] === target + 1)) return slot;
    }
  }
}

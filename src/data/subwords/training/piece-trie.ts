import { sum } from '../../../common/numbers.js';
import type { Substring } from './words.js';

export const ROOT = 1;
/** Stands for no node, and for no piece. */
export const NONE = -1;

/** A slot holds a node's parent, which is 0 while the slot is free, its character and its piece. */
const SLOT = 3;

/** Finds the pieces that start at a position. It is a hash table in one array, since it may have millions of nodes. */
export class PieceTrie {
  private readonly slots: Int32Array;
  private readonly shift: number;

  constructor(text: Int32Array, pieces: Substring[]) {
    const bits = Math.ceil(Math.log2(2 + 1.25 * sum(pieces.map(({ length }) => length))));
    this.slots = new Int32Array(SLOT * 2 ** bits);
    this.shift = 32 - bits;
    for (const [piece, { start, length }] of pieces.entries()) {
      let node = ROOT;
      for (let i = start; i < start + length; i++) {
        const slot = this.slotOf(node, text[i]);
        if (this.slots[slot] === 0) this.slots.set([node, text[i], NONE], slot);
        node = slot + 2;
      }
      this.slots[node] = piece;
    }
  }

  /** A node is named by the index of its piece in `slots`, which is never 0 or ROOT. */
  child(node: number, character: number): number {
    const slot = this.slotOf(node, character);
    return this.slots[slot] === 0 ? NONE : slot + 2;
  }

  /** The index of the piece that ends at this node, or NONE. */
  pieceAt(node: number): number {
    return this.slots[node];
  }

  private slotOf(parent: number, character: number): number {
    const { slots } = this;
    const hash = Math.imul(Math.imul(parent, 0x85eb_ca6b) ^ character, 0x9e37_79b1);
    let slot = SLOT * (hash >>> this.shift);
    while (slots[slot] !== 0 && (slots[slot] !== parent || slots[slot + 1] !== character))
      slot = slot + SLOT === slots.length ? 0 : slot + SLOT;
    return slot;
  }
}

import { sum } from '../common/numbers.js';
import { gather, type PackedExamples } from './packed-examples.js';
import { permutation } from './permutation.js';

/** A corpus that is kept in memory, encoded. */
export class HeldCorpus {
  readonly size: number;

  /** The chunks stay apart, since one array could not hold the largest corpora. */
  constructor(private readonly packs: PackedExamples[]) {
    this.size = sum(packs.map(({ lines }) => lines.length));
  }

  /** Gives the examples from one place up to another in the order that `key` names. */
  inOrder(key?: number): (first: number, end: number) => PackedExamples {
    const placeOf = key === undefined ? (pair: number) => pair : permutation(this.size, key);
    const packOf = new Int32Array(this.size);
    const rows = new Int32Array(this.size);
    let pair = 0;
    for (const [index, { lines }] of this.packs.entries()) {
      for (let row = 0; row < lines.length; row++) {
        const place = placeOf(pair++);
        packOf[place] = index;
        rows[place] = row;
      }
    }
    return (first, end) =>
      gather(this.packs, rows.subarray(first, end), packOf.subarray(first, end));
  }
}

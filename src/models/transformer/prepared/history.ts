import type { Arena } from '../../../backends/native/arena.js';

export interface KeysAndValues {
  k: Float32Array;
  v: Float32Array;
}

/**
 * What the decoder's layers remember of the hypotheses of one search. Keys and values stay in the row that they were
 * written to, and a hypothesis has a list of its rows. So a step copies those lists, and not the rows of every layer.
 */
export class History {
  /** The words of each hypothesis, with the latest. */
  length = 0;
  /** The row that each hypothesis had in the step before. */
  parents: Int32Array = new Int32Array();
  /** For `stepAttention`. */
  spans = new Int32Array();
  keyRows = new Int32Array();
  /** The rows of keys that earlier steps wrote. */
  private earlier = 0;
  private expected = 0;
  private readonly memories: KeysAndValues[] = [];
  private readonly cells: Float32Array[] = [];

  constructor(
    private readonly arena: Arena,
    private readonly width: number,
    private readonly hasKeys: boolean,
  ) {}

  /** Begins a step. `expected` is a guess at the rows of this step and all later ones, and at least this step's. */
  advance(parents: Int32Array, expected: number): void {
    this.earlier += this.parents.length;
    this.parents = parents;
    this.expected = expected;
    const inherited = this.length++;
    if (!this.hasKeys) return;
    const { length, keyRows: before } = this;
    const keyRows = new Int32Array(parents.length * length);
    const spans = new Int32Array(4 * parents.length);
    for (let row = 0; row < parents.length; row++) {
      const from = parents[row] * inherited;
      for (let i = 0; i < inherited; i++) keyRows[row * length + i] = before[from + i];
      keyRows[row * length + inherited] = this.earlier + row;
      spans[4 * row] = row;
      spans[4 * row + 1] = 1;
      spans[4 * row + 2] = row * length;
      spans[4 * row + 3] = length;
    }
    this.keyRows = keyRows;
    this.spans = spans;
  }

  /** With room for this step. */
  memoryOf(layer: number): KeysAndValues {
    const memory: KeysAndValues | undefined = this.memories[layer];
    const needed = (this.earlier + this.parents.length) * this.width;
    if (memory && memory.k.length >= needed) return memory;
    const larger = { k: this.enlarged(memory?.k), v: this.enlarged(memory?.v) };
    this.memories[layer] = larger;
    if (memory) this.release(memory);
    return larger;
  }

  /** This step's rows of a layer's keys or values. */
  latestIn(rows: Float32Array): Float32Array {
    const { earlier, width } = this;
    return rows.subarray(earlier * width, (earlier + this.parents.length) * width);
  }

  /** An SSRU's state. There is none before the first step. */
  cellsOf(layer: number): Float32Array | undefined {
    return this.cells[layer];
  }

  replaceCells(layer: number): Float32Array {
    const cells = this.arena.allocate(this.parents.length * this.width);
    if (this.cells[layer]) this.arena.release(this.cells[layer]);
    this.cells[layer] = cells;
    return cells;
  }

  dispose(): void {
    for (const memory of this.memories.splice(0)) this.release(memory);
    for (const cells of this.cells.splice(0)) this.arena.release(cells);
  }

  private enlarged(rows?: Float32Array): Float32Array {
    const larger = this.arena.allocate((this.earlier + this.expected) * this.width);
    if (rows) larger.set(rows.subarray(0, this.earlier * this.width));
    return larger;
  }

  private release({ k, v }: KeysAndValues): void {
    this.arena.release(k);
    this.arena.release(v);
  }
}

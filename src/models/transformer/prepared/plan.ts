import type { Arena } from '../../../backends/native/arena.js';
import { CACHE_LINE } from '../../../backends/native/addon.js';
import { roundUp, sum } from '../../../common/numbers.js';

/** Packed rows that one call of a plan writes and later calls read. `data` is set while the plan runs. */
export interface Rows {
  readonly width: number;
  data: Float32Array;
}

export interface Call<Pass> {
  inputs: (Rows | undefined)[];
  output: Rows;
  run(y: Float32Array, pass: Pass): void;
}

/** Kernel calls that are listed once and replayed on any number of rows, with no tensor made in between. */
export class Plan<Pass> {
  /** The rows that take turns in each part of the memory. */
  private readonly places: Rows[][] = [];
  private memory?: Float32Array;
  private rows = 0;

  /** The result is the output of the last call. */
  constructor(
    private readonly calls: Call<Pass>[],
    private readonly arena: Arena,
  ) {
    const lastUse = new Map(calls.flatMap(({ inputs }, i) => inputs.map((rows) => [rows, i])));
    for (const [i, { output }] of calls.entries()) {
      const free = this.places.find(
        (place) => place[0].width === output.width && (lastUse.get(place.at(-1)) ?? -1) < i,
      );
      if (free) free.push(output);
      else this.places.push([output]);
    }
  }

  /** The result lasts until the next `run` or `release`. */
  run(rows: number, pass: Pass): Float32Array {
    if (rows !== this.rows) this.resize(rows);
    const { calls } = this;
    for (let i = 0; i < calls.length; i++) calls[i].run(calls[i].output.data, pass);
    return calls[calls.length - 1].output.data;
  }

  release(): void {
    if (this.memory) this.arena.release(this.memory);
    this.memory = undefined;
    this.rows = 0;
  }

  private resize(rows: number): void {
    this.release();
    const room = (place: Rows[]): number => roundUp(rows * place[0].width, CACHE_LINE);
    this.memory = this.arena.allocate(sum(this.places.map(room)));
    this.rows = rows;
    let start = 0;
    for (const place of this.places) {
      const data = this.memory.subarray(start, start + rows * place[0].width);
      for (const each of place) each.data = data;
      start += room(place);
    }
  }
}

// An asynchronous update takes whichever jobs come first. So when a failure leaves jobs undone, the weights
// lack some examples of early batches and have some of later ones. A checkpoint then holds the position
// before the first batch that is not wholly trained, and a list of the examples after it that are.
import type { Batch } from '../../data/batch.js';
import type { NpyArray } from '../../io/npz.js';
import type { Progress } from './progress.js';

/** The name of that list in the optimizer file. It has a row for each example: its epoch and its line. */
export const TRAINED_AHEAD = 'trained_ahead';

/** The number of a slice's batch, and the lines of its examples. */
export interface SliceOrigin {
  batch: number;
  lines: number[];
}

/** The counts as they were before a batch: a place in the data that a run can resume at. */
export interface Bookmark {
  progress: Progress;
  batch: number;
  positionOf?: () => string;
}

interface OpenBatch {
  epoch: number;
  size: number;
  trained: number[];
  /** Gone once all of the batch is trained. */
  before?: Bookmark;
}

/** Which examples are in the weights. */
export class Coverage {
  /** By their numbers, from the first batch that is not wholly trained on. */
  private readonly open = new Map<number, OpenBatch>();
  /** By epoch, the lines that are trained although the position has not reached them. */
  private readonly ahead = new Map<number, Set<number>>();
  /** The number that the next batch gets. */
  batches = 0;

  constructor(saved?: NpyArray) {
    const rows = saved?.data ?? [];
    for (let i = 0; i < rows.length; i += 2) this.markAhead(rows[i], [rows[i + 1]]);
  }

  /** What is left to train of a batch, if anything. */
  untrainedOf(batch: Batch, epoch: number): Batch | undefined {
    const lines = this.ahead.get(epoch);
    return lines ? batch.without(lines) : batch;
  }

  handOut({ size }: Batch, epoch: number, before: Bookmark): void {
    this.open.set(this.batches++, { epoch, size, trained: [], before });
  }

  markTrained(slices: SliceOrigin[]): void {
    for (const { batch, lines } of slices) {
      const open = this.open.get(batch)!;
      open.trained = open.trained.concat(lines);
      if (open.trained.length === open.size) open.before = undefined;
    }
    for (const [number, { before }] of this.open) {
      if (before) break;
      this.open.delete(number);
    }
  }

  /** Gives up the batches that are open. Returns where the first of them begins. */
  rewind(): Bookmark | undefined {
    const batches = [...this.open.values()];
    this.open.clear();
    for (const { epoch, trained } of batches) this.markAhead(epoch, trained);
    return batches[0]?.before;
  }

  /** When the data starts afresh, its lines are other examples. */
  forget(): void {
    this.ahead.clear();
  }

  /** The list for a checkpoint in this epoch, if it needs one. */
  savedIn(epoch: number): NpyArray | undefined {
    const rows = [...this.ahead]
      .filter(([each]) => each >= epoch)
      .flatMap(([each, lines]) => [...lines].flatMap((line) => [each, line]));
    return rows.length > 0
      ? { shape: [rows.length / 2, 2], data: Float64Array.from(rows) }
      : undefined;
  }

  private markAhead(epoch: number, lines: number[]): void {
    for (const line of lines) this.ahead.set(epoch, (this.ahead.get(epoch) ?? new Set()).add(line));
  }
}

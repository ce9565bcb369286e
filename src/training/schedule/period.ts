import { type Duration, durationOf } from '../../config/duration.js';
import { completed, type Progress } from './progress.js';

/** Something that is due every so many updates, words or epochs. */
export class Period {
  private readonly length: Duration;
  private last: number;

  constructor(
    length: string,
    private readonly progress: Progress,
  ) {
    this.length = durationOf(length);
    this.last = this.current();
  }

  /** Whether a new period has begun since the last call. */
  hasElapsed(): boolean {
    const previous = this.last;
    this.last = this.current();
    return this.last !== previous;
  }

  private current(): number {
    const { amount, unit } = this.length;
    return amount > 0 ? Math.floor(completed(this.progress)[unit] / amount) : 0;
  }
}

import { Condition } from '../common/condition.js';

/** How long answered callers are waited for: a share of their batch's time, up to a limit. */
const SHARE_OF_BATCH = 0.25;
const MOST_MILLISECONDS = 20;

/**
 * Callers that have just been answered often call again at once. A worker that left with the first of them
 * would pay for every step of the decoder with a batch of one line, so it waits briefly for the others.
 * The time runs from the answer, so a call that comes to an idle queue does not wait.
 */
export class ExpectedCalls {
  private count = 0;
  private timer?: NodeJS.Timeout;
  private readonly changed = new Condition();

  /** A caller has been answered, by a batch that took so long. */
  add(batchMilliseconds: number): void {
    this.count++;
    clearTimeout(this.timer);
    const patience = Math.min(batchMilliseconds * SHARE_OF_BATCH, MOST_MILLISECONDS);
    this.timer = setTimeout(() => {
      this.count = 0;
      this.changed.notify();
    }, patience);
  }

  arrive(): void {
    if (this.count > 0) this.count--;
    this.changed.notify();
  }

  /** Resolves when no caller is expected any more, or enough have come. */
  async until(isEnough: () => boolean): Promise<void> {
    await this.changed.until(() => this.count === 0 || isEnough());
  }
}

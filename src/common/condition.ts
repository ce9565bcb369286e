/** A condition variable for promises: loops wait on it until the state that they share suits them. */
export class Condition {
  private readonly waiting: (() => void)[] = [];

  /** Calls `poll` now and after each `notify`, until it gives a value or throws. */
  async until<T>(poll: () => T | false | undefined): Promise<T> {
    for (;;) {
      const value = poll();
      if (value) return value;
      await new Promise<void>((wake) => this.waiting.push(wake));
    }
  }

  notify(): void {
    for (const wake of this.waiting.splice(0)) wake();
  }
}

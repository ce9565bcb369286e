/** The time that went into one kind of work, and the floating-point operations done in it. */
export interface Tally {
  seconds: number;
  flops: number;
}

export type Tallies = Record<string, Tally>;

/** Adds up where a thread's time goes. Time in an inner measurement does not count for the outer. */
export class Stopwatch {
  private tallies: Tallies = {};
  private innerSeconds = 0;

  time<T>(name: string, action: () => T, flops = 0): T {
    const stop = this.start(name, flops);
    try {
      return action();
    } finally {
      stop();
    }
  }

  /** The same for an action that may be waited for. Nothing else may be timed meanwhile. */
  async timeUntil<T>(name: string, action: () => T | Promise<T>): Promise<T> {
    const stop = this.start(name, 0);
    try {
      return await action();
    } finally {
      stop();
    }
  }

  private start(name: string, flops: number): () => void {
    const began = performance.now();
    const outer = this.innerSeconds;
    this.innerSeconds = 0;
    return () => {
      const seconds = (performance.now() - began) / 1000;
      this.add(name, seconds - this.innerSeconds, flops);
      this.innerSeconds = outer + seconds;
    };
  }

  add(name: string, seconds: number, flops = 0): void {
    const tally = (this.tallies[name] ??= { seconds: 0, flops: 0 });
    tally.seconds += seconds;
    tally.flops += flops;
  }

  /** Takes in what another thread has measured. */
  merge(tallies: Tallies): void {
    for (const [name, { seconds, flops }] of Object.entries(tallies))
      this.add(name, seconds, flops);
  }

  /** All that was measured since the last call. */
  take(): Tallies {
    const { tallies } = this;
    this.tallies = {};
    return tallies;
  }
}

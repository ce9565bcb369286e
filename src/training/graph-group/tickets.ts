/** A gradient's place in an update. */
export interface Ticket {
  /** Counted from the start of the graph group. */
  update: number;
  /** The updates between the weights that the gradient was computed on and that one. */
  staleness: number;
}

/**
 * Decides which update a gradient goes into. Each update has as many tickets as it had jobs, and they are
 * given out in order, whichever job a gradient came from. So no update waits for a slow device.
 */
export class Tickets {
  /** The updates that are in the weights. */
  applied = 0;
  /** The others, oldest first. */
  private readonly open: { size: number; taken: number }[] = [];

  constructor(private readonly maxStaleness: number) {}

  /** The update that the next ticket is for. */
  private get filling(): number {
    return this.applied + this.open.findIndex(({ size, taken }) => taken < size);
  }

  /** Whether a gradient on the weights as they are now would get the next ticket. */
  get isWorthStarting(): boolean {
    return this.filling - this.applied <= this.maxStaleness;
  }

  addUpdate(size: number): void {
    this.open.push({ size, taken: 0 });
  }

  /** A ticket for a gradient on the weights of `version` updates, unless it is too stale. */
  take(version: number): Ticket | undefined {
    const update = this.filling;
    if (update - version > this.maxStaleness) return undefined;
    this.open[update - this.applied].taken++;
    return { update, staleness: update - version };
  }

  markOldestApplied(): void {
    this.open.shift();
    this.applied++;
  }

  /** Takes back the tickets of all updates that are not in the weights. */
  revoke(): void {
    for (const update of this.open) update.taken = 0;
  }
}

/** Runs pieces of work one after another, in the order that they are given. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  take<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Resolves when all work so far has ended, however it ended. */
  async settled(): Promise<void> {
    await this.#last;
  }
}

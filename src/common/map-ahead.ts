import { Condition } from './condition.js';

/**
 * `work` on each item, in order, with up to `most` items begun and not yet given out. A result does not
 * wait for the next item, and the results come before a failure of the source.
 */
export async function* mapAhead<Item, Result>(
  source: AsyncIterable<Item>,
  work: (item: Item) => Promise<Result>,
  most: number,
): AsyncGenerator<Result> {
  const begun: Promise<Result>[] = [];
  const changed = new Condition();
  let hasEnded = false;
  let isClosed = false;

  async function read(): Promise<void> {
    try {
      for await (const item of source) {
        if (isClosed) return;
        const result = work(item);
        // Its failure is thrown in its turn.
        result.catch(() => {});
        begun.push(result);
        changed.notify();
        await changed.until(() => isClosed || begun.length < most);
        if (isClosed) return;
      }
    } finally {
      hasEnded = true;
      changed.notify();
    }
  }

  const reading = read();
  reading.catch(() => {});
  try {
    for (;;) {
      await changed.until(() => hasEnded || begun.length > 0);
      if (begun.length === 0) return await reading;
      const result = await begun[0];
      void begun.shift();
      changed.notify();
      yield result;
    }
  } finally {
    // The source is not awaited, since it may be a pipe that stays silent.
    isClosed = true;
    changed.notify();
  }
}

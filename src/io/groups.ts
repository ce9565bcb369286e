/** The same items in groups of at most `size`. It never waits for more, so a pipe is answered. */
export async function* regroup<T>(groups: AsyncIterable<T[]>, size: number): AsyncGenerator<T[]> {
  for await (const group of groups) {
    for (let first = 0; first < group.length; first += size) yield group.slice(first, first + size);
  }
}

/** The same items in groups of exactly `size`, and then what is left. The first may have its own size. */
export async function* fillGroups<T>(
  groups: AsyncIterable<T[]> | T[][],
  size: number,
  firstSize = size,
): AsyncGenerator<T[]> {
  let filling: T[] = [];
  let wanted = firstSize;
  for await (const group of groups) {
    for (const item of group) {
      if (filling.push(item) < wanted) continue;
      yield filling;
      filling = [];
      wanted = size;
    }
  }
  if (filling.length > 0) yield filling;
}

/**
 * Has the next item made while the last is in use. `cancel` must make an item that is under way
 * come or fail soon: it is called when no more are wanted.
 */
export async function* readAhead<T>(
  items: AsyncGenerator<T>,
  cancel: () => void,
): AsyncGenerator<T> {
  try {
    for (let next = items.next(); ;) {
      const { done, value } = await next;
      if (done) return;
      next = items.next();
      // A failure waits for its turn.
      next.catch(() => {});
      yield value;
    }
  } finally {
    cancel();
    await items.return(undefined);
  }
}

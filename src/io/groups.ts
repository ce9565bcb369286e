/** The same items in groups of at most `size`. It never waits for more, so a pipe is answered. */
export async function* regroup<T>(groups: AsyncIterable<T[]>, size: number): AsyncGenerator<T[]> {
  for await (const group of groups) {
    for (let first = 0; first < group.length; first += size) yield group.slice(first, first + size);
  }
}

/** The same items in groups of exactly `size`, and then what is left. */
export async function* fillGroups<T>(
  groups: AsyncIterable<T[]> | T[][],
  size: number,
): AsyncGenerator<T[]> {
  let filling: T[] = [];
  for await (const group of groups) {
    for (const item of group) {
      if (filling.push(item) < size) continue;
      yield filling;
      filling = [];
    }
  }
  if (filling.length > 0) yield filling;
}

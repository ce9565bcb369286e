/** The same items in groups of at most `size`. It never waits for more, so a pipe is answered. */
export async function* regroup<T>(groups: AsyncIterable<T[]>, size: number): AsyncGenerator<T[]> {
  for await (const group of groups) {
    for (let first = 0; first < group.length; first += size) yield group.slice(first, first + size);
  }
}

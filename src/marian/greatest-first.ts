/**
 * The items from greatest to least. Equal ones come in the order in which a binary heap gives them up
 * that is filled by sifting up and emptied bottom-up. That is the order of libstdc++'s priority queue,
 * so a corpus that is not shuffled is cut into the same batches as by Marian.
 */
export function greatestFirst<T>(items: T[], isLess: (a: T, b: T) => boolean): T[] {
  const heap: T[] = [];
  function siftUp(hole: number, item: T): void {
    for (let parent; hole > 0 && isLess(heap[(parent = (hole - 1) >> 1)], item); hole = parent) {
      heap[hole] = heap[parent];
    }
    heap[hole] = item;
  }
  for (const item of items) siftUp(heap.length, item);

  return items.map(() => {
    const top = heap[0];
    const last = heap.pop()!;
    let hole = 0;
    for (let child = 1; child < heap.length; hole = child, child = 2 * hole + 1) {
      if (child + 1 < heap.length && !isLess(heap[child + 1], heap[child])) child++;
      heap[hole] = heap[child];
    }
    if (heap.length > 0) siftUp(hole, last);
    return top;
  });
}

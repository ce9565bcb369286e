// Arrays that go to another thread without being copied. The sender can no longer use them.

const marked = new WeakSet<object>();

/** Marks an argument or a result of a ThreadPool's call, so that every typed array in it is moved. */
export function transferred<T extends object>(value: T): T {
  marked.add(value);
  return value;
}

/** The buffers to move with a value. Each of its arrays must have a buffer of its own. */
export function buffersToTransfer(value: unknown): ArrayBuffer[] {
  if (!marked.has(value as object)) return [];
  const buffers = new Set<ArrayBuffer>();
  const parts = new Set([value]);
  for (const part of parts) {
    if (ArrayBuffer.isView(part)) buffers.add(part.buffer as ArrayBuffer);
    else if (part && typeof part === 'object')
      for (const inner of Object.values(part)) parts.add(inner);
  }
  return [...buffers];
}

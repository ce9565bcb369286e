// Arrays that go to another thread without being copied. The sender can no longer use them,
// so none may share its buffer with an array that is still needed.
import { MessageChannel, type MessagePort } from 'node:worker_threads';

const marked = new WeakSet<object>();
const unshared = new WeakSet<object>();
let closedPort: MessagePort | undefined;

/** Marks an argument or a result of a ThreadPool's call, so that every typed array in it is moved. */
export function transferred<T extends object>(value: T): T {
  marked.add(value);
  return value;
}

/** The buffers to move with a value. */
export function buffersToTransfer(value: unknown): ArrayBuffer[] {
  return marked.has(value as object) ? buffersIn(value) : [];
}

/**
 * Frees the typed arrays in a value now, by moving them to a port that is closed. The collector would
 * first let some 64 MB of them gather on each thread.
 */
export function discard(value: object): void {
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(undefined, buffersIn(value));
}

/** Marks a value whose typed arrays nothing else refers to, so that its last user may `release` it. */
export function releasable<T extends object>(value: T): T {
  unshared.add(value);
  return value;
}

/** Discards a value if it is releasable. Left to the collector, each few megabytes cost a full collection. */
export function release(value: unknown): void {
  if (unshared.delete(value as object)) discard(value as object);
}

function buffersIn(value: unknown): ArrayBuffer[] {
  const buffers = new Set<ArrayBuffer>();
  const parts = new Set([value]);
  for (const part of parts) {
    if (ArrayBuffer.isView(part)) buffers.add(part.buffer as ArrayBuffer);
    else if (part && typeof part === 'object')
      for (const inner of Object.values(part)) parts.add(inner);
  }
  return [...buffers];
}

import { threadId } from 'node:worker_threads';
import { type Counter, sharedCounter } from './counter.js';

const FREE = 0;

/** A lock between threads. It holds its owner's thread id plus one, or FREE. Not reentrant. */
export type Mutex = Counter;

export const sharedMutex: () => Mutex = sharedCounter;

export function lock(mutex: Mutex): void {
  for (;;) {
    const holder = Atomics.compareExchange(mutex, 0, FREE, threadId + 1);
    if (holder === FREE) return;
    Atomics.wait(mutex, 0, holder);
  }
}

export function unlock(mutex: Mutex): void {
  if (Atomics.compareExchange(mutex, 0, threadId + 1, FREE) !== threadId + 1) {
    throw new Error(`Thread ${threadId} unlocked a mutex that it does not hold`);
  }
  Atomics.notify(mutex, 0, 1);
}

export function withLock<T>(mutex: Mutex, action: () => T): T {
  lock(mutex);
  try {
    return action();
  } finally {
    unlock(mutex);
  }
}

/** Frees those of the mutexes that a thread held when it ended. What they guard may be half-written. */
export function recoverLocks(mutexes: Mutex[], thread: number): void {
  for (const mutex of mutexes) {
    Atomics.compareExchange(mutex, 0, thread + 1, FREE);
    // Also where it held none: it may have ended between unlocking and waking the next.
    Atomics.notify(mutex, 0);
  }
}

// The cuda addon on the counting runtime.
import { cuda } from '#dist/backends/cuda/addon.js';

/** One piece of work on the GPU. */
export interface Launch {
  /** The addon's function that asked for it, or PyTorch's op. */
  name: string;
  /** A copy stays on the GPU, and a transfer goes to or from the host. */
  kind: 'kernel' | 'product' | 'copy' | 'transfer';
  bytes: number;
  flop: number;
}

/** All calls of one of the addon's functions. */
export interface Calls {
  name: string;
  count: number;
  /** How often the host had to wait for the GPU. */
  waits: number;
  seconds: number;
}

export interface Counts {
  launches: Launch[];
  calls: Calls[];
  /** The threads that made the calls, by Linux's numbers. */
  threads: { id: number }[];
}

interface Counter {
  /**
   * Until this is called, the addon is the emulation. Afterwards at most so many blocks of each launch
   * run: none, or at least three. Only the traced build then finds a kernel's bytes.
   */
  beginCounting(sampleSize: number): void;
  /** What all threads have asked for since the last call. */
  takeCounts(): Counts;
}

/** For a process in the environment that environment.ts gives. */
export function counter(): Counter {
  return cuda() as unknown as Counter;
}

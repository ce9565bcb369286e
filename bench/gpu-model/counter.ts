// The cuda addon on the counting runtime.
import { execFileSync } from 'node:child_process';
import { delimiter } from 'node:path';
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

export type Build = 'traced' | 'plain';

/** Builds the addon unless it is current, and returns the environment of a process that uses it. */
export function countingEnvironment(build: Build): NodeJS.ProcessEnv {
  const folder = execFileSync(process.execPath, ['bench/gpu-model/build.js', build], {
    encoding: 'utf8',
  }).trim();
  const { CUDA_VISIBLE_DEVICES: _, ...inherited } = process.env;
  return {
    ...inherited,
    GRAPHGROUP_CUDA_DIR: folder,
    PATH: `${folder}${delimiter}${process.env.PATH}`,
    EMULATED_GPUS: '1',
    EMULATED_GPU_MEGABYTES: '81920',
  };
}

/** For a process that has that environment. */
export function counter(): Counter {
  return cuda() as unknown as Counter;
}

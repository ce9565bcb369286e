import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Floats } from '../native/kernels.js';
import type { GpuKernels } from './kernels.js';

/** What scripts/setup-cuda.js fills. */
export const CUDA_FOLDER = resolve(
  process.env.GRAPHGROUP_CUDA_DIR ?? fileURLToPath(new URL('../../../build/cuda', import.meta.url)),
);
export const CUDA_ADDON = join(CUDA_FOLDER, 'cuda.node');

/** A point in a stream's work. It can be waited for once, by `follow` or by `waitFor`. */
export type Mark = number;

/** The kernels for a GPU. They, and all here that names no stream, act on the thread's current one. */
interface CudaAddon extends GpuKernels {
  /** In the order that CUDA numbers the GPUs: nvidia-smi's UUIDs, without their dashes. */
  gpuIds(): string[];
  /** It is closed, with all its memory, when this thread ends. */
  openStream(gpu: number, bfloat16: boolean): number;
  /** One with no memory pool and little pinned memory, for work that needs few temporary arrays. */
  openLightStream(gpu: number): number;
  closeStream(handle: number): void;
  useStream(handle: number): void;
  synchronize(): void;
  mark(): Mark;
  /** Later work of the stream waits for the mark. This thread does not. */
  follow(mark: Mark): void;
  waitFor(mark: Mark): void;

  /** These return an address: of the stream's arena, or of zeros that last until it is closed. */
  allocate(length: number): number;
  allocateLasting(length: number): number;
  release(address: number): void;
  takePeakBytes(): number;
  freeBytes(): number;
  fill(x: Floats, value: number): void;

  /** When these return, the host's array has been read or written. */
  upload(to: Floats, from: Float32Array): void;
  download(to: Float32Array, from: Floats): void;
  /** Host memory for the two copies below, which happen when the stream comes to them. */
  pinnedFloats(length: number): Float32Array;
  queueUpload(to: Floats, from: Float32Array): void;
  queueDownload(to: Float32Array, from: Floats): void;
  copyBetween(to: Floats, toGpu: number, from: Floats, fromGpu: number): void;
  /** Whether the two now copy directly. Once that is disabled, it stays so in this process. */
  enablePeerAccess(first: number, second: number): boolean;
  disablePeerAccess(first: number, second: number): void;
}

let loaded: CudaAddon | undefined;

export function cuda(): CudaAddon {
  if (loaded) return loaded;
  // So that the numbers in CUDA_VISIBLE_DEVICES are nvidia-smi's. CUDA's own order is by speed.
  process.env.CUDA_DEVICE_ORDER ??= 'PCI_BUS_ID';
  loaded = createRequire(import.meta.url)(CUDA_ADDON) as CudaAddon;
  return loaded;
}

import type { Gpu } from '../gpus.js';
import type { Precision } from '../options.js';
import { cuda } from './addon.js';

/** A queue of work on one GPU. It can be posted to another thread, but two must not use it at once. */
export interface Stream {
  handle: number;
  /** CUDA's number for the GPU, which need not be nvidia-smi's. */
  gpu: number;
  precision: Precision;
}

let current: Stream | undefined;

/** Throws if CUDA cannot use the GPU. */
export function cudaNumberOf({ id, name }: Gpu): number {
  const number = cuda().gpuIds().indexOf(id.replaceAll('-', ''));
  if (number < 0)
    throw new Error(`CUDA does not list the GPU ${name}, ${id}. It must be whole, not in MIG mode`);
  return number;
}

export function openStream(device: Gpu, precision: Precision = 'float32'): Stream {
  const gpu = cudaNumberOf(device);
  return { gpu, precision, handle: cuda().openStream(gpu, precision === 'bfloat16') };
}

export function openLightStream(device: Gpu): Stream {
  const gpu = cudaNumberOf(device);
  return { gpu, precision: 'float32', handle: cuda().openLightStream(gpu) };
}

/** Sends this thread's kernels to the stream from now on. */
export function useStream(stream: Stream | undefined): void {
  cuda().useStream(stream?.handle ?? 0);
  current = stream;
}

export function onStream<T>(stream: Stream, action: () => T): T {
  const before = current;
  useStream(stream);
  try {
    return action();
  } finally {
    useStream(before);
  }
}

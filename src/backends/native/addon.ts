import { type Build, nativeBuild, type SystemAddon } from '../../system/addon.js';
import type { CpuKernels } from './kernels.js';
import type { LayerKernels } from './layers/kernels.js';
import type { PreparedKernels } from './prepared/kernels.js';

interface Bfloat16Units {
  hasBfloat16Unit(unit: number): boolean;
  useBfloat16Unit(unit: number): void;
}

type Addon = SystemAddon & CpuKernels & LayerKernels & PreparedKernels & Bfloat16Units;

/** The addon, with the types of its kernels for the CPU. */
export function nativeKernels(): Build<Addon> {
  return nativeBuild() as Build<Addon>;
}

/** Floats in a cache line of 64 bytes. */
export const CACHE_LINE = 16;

/** Zeros that begin on a cache line, where the addon is there to tell. */
export function alignedFloats(
  length: number,
  Memory: ArrayBufferConstructor | SharedArrayBufferConstructor = ArrayBuffer,
): Float32Array {
  const whole = new Float32Array(new Memory((length + CACHE_LINE) * 4));
  const { addon } = nativeKernels();
  addon?.preferLargePages(whole);
  const start = addon?.floatsToCacheLine(whole) ?? 0;
  return whole.subarray(start, start + length);
}

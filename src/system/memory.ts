// The memory that this process may use, and how many devices fit into it.
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { withCommas } from '../common/numbers.js';
import { groupSettings, wordsOf } from './control-groups.js';

/** In bytes. */
export interface MemoryLimit {
  memory: number;
  withSwap: number;
}

/** `process.constrainedMemory` would miss the limit of a group further up. */
export function memoryLimit(root = '/'): MemoryLimit {
  const least = (v1: string[], v2: string[]): number =>
    Math.min(
      ...groupSettings('memory', { v1, v2 }, root)
        .flat()
        .filter((bytes) => bytes >= 0),
    );
  const memory = Math.min(totalmem(), least(['memory.limit_in_bytes'], ['memory.max']));
  const info = wordsOf(join(root, 'proc/meminfo'));
  const swapKilobytes = Number(info[info.indexOf('SwapTotal:') + 1]) || 0;
  // Version 2 limits swap, and version 1 the sum of both.
  const swap = Math.min(1024 * swapKilobytes, least([], ['memory.swap.max']));
  return { memory, withSwap: Math.min(memory + swap, least(['memory.memsw.limit_in_bytes'], [])) };
}

/** The bytes that are certain to be in use at one time. */
export interface Footprint {
  /** Whatever the number of devices. */
  shared: number;
  perDevice: number;
}

export function bytesWith(devices: number, { shared, perDevice }: Footprint): number {
  return shared + devices * perDevice;
}

/** Less than 1 if not even one fits. */
export function devicesWithin(bytes: number, { shared, perDevice }: Footprint): number {
  return bytes < shared ? 0 : Math.floor((bytes - shared) / perDevice);
}

/** An allowance for a thread's code, its heap and a small batch. */
const THREAD_BYTES = 150e6;

/** Up to `wanted` devices, and at least one, that leave each `working` bytes beside the footprint. */
export function devicesWithRoom(
  wanted: number,
  bytes: number,
  { shared, perDevice }: Footprint,
  working: number,
): number {
  const roomy = {
    shared: shared + 2 * THREAD_BYTES,
    perDevice: perDevice + working + THREAD_BYTES,
  };
  return Math.max(1, Math.min(wanted, devicesWithin(bytes, roomy)));
}

/** `subject` reads as "Training". */
export function tooLittleMemory(
  subject: string,
  needed: number,
  { withSwap }: MemoryLimit,
  advice: string,
): Error {
  return new Error(
    `${subject} needs at least ${withCommas(needed / 1e6)} MB of memory, ` +
      `but this process may use ${withCommas(withSwap / 1e6)} MB. ${advice}`,
  );
}

import { roundUp } from '../../common/numbers.js';
import { alignedFloats, CACHE_LINE } from './addon.js';

const SLAB_FLOATS = 8 * 1024 * 1024;

interface Slab {
  memory: Float32Array;
  /** Unused ranges of `memory`, in order, no two of them touching. */
  gaps: { start: number; end: number }[];
}

function footprint(length: number): number {
  return roundUp(Math.max(length, 1), CACHE_LINE);
}

/**
 * Memory for tensors. It grows to what the largest step needs and is then reused, so that steps
 * never wait for the garbage collector or for new pages. The lowest gap that fits is taken, which
 * keeps the memory in use small and warm.
 */
export class Arena {
  private readonly slabs = new Map<ArrayBufferLike, Slab>();
  private used = 0;
  private peak = 0;

  /** The contents are whatever was there before. */
  allocate(length: number): Float32Array {
    const needed = footprint(length);
    for (const { memory, gaps } of this.slabs.values()) {
      const index = gaps.findIndex(({ start, end }) => end - start >= needed);
      if (index < 0) continue;
      const { start, end } = gaps[index];
      if (start + needed === end) gaps.splice(index, 1);
      else gaps[index].start += needed;
      this.used += needed;
      this.peak = Math.max(this.peak, this.used);
      return memory.subarray(start, start + length);
    }
    // Doubling bounds the slabs that are left behind as requests grow.
    const memory = alignedFloats(Math.max(SLAB_FLOATS, 2 ** Math.ceil(Math.log2(needed))));
    this.slabs.set(memory.buffer, { memory, gaps: [{ start: 0, end: memory.length }] });
    return this.allocate(length);
  }

  /** Takes back an array that `allocate` returned. */
  release(array: Float32Array): void {
    const { memory, gaps } = this.slabs.get(array.buffer)!;
    const start = (array.byteOffset - memory.byteOffset) / array.BYTES_PER_ELEMENT;
    const gap = { start, end: start + footprint(array.length) };
    this.used -= gap.end - start;
    let index = gaps.findIndex((other) => other.start > start);
    if (index < 0) index = gaps.length;
    if (gaps[index]?.start === gap.end) gap.end = gaps.splice(index, 1)[0].end;
    if (index > 0 && gaps[index - 1].end === start) gaps[index - 1].end = gap.end;
    else gaps.splice(index, 0, gap);
  }

  /** The most floats that `action` has in use at one time. */
  peakOf(action: () => void): number {
    const before = this.used;
    this.peak = before;
    action();
    return this.peak - before;
  }

  owns(values: unknown): values is Float32Array {
    return values instanceof Float32Array && this.slabs.has(values.buffer);
  }
}

import type { Floats } from '../native/kernels.js';
import type { Precision } from '../options.js';
import { cuda } from './addon.js';

/**
 * Values in a GPU's memory, which it does not own. Its methods work on the current stream. The addon is told each
 * array's type, and refuses bfloat16 where it needs float32, as `fill` and `set` do.
 */
export class GpuArray implements Floats {
  constructor(
    readonly address: number,
    readonly length: number,
    readonly isBfloat16 = false,
  ) {}

  subarray(begin: number, end = this.length): GpuArray {
    if (begin < 0 || begin > end || end > this.length) {
      throw new RangeError(`${begin} to ${end} is not within an array of ${this.length}`);
    }
    const bytesEach = this.isBfloat16 ? 2 : 4;
    return new GpuArray(this.address + begin * bytesEach, end - begin, this.isBfloat16);
  }

  fill(value: number): this {
    cuda().fill(this, value);
    return this;
  }

  set(values: ArrayLike<number>, offset = 0): void {
    const floats = values instanceof Float32Array ? values : new Float32Array(values);
    cuda().upload(this.subarray(offset, offset + floats.length), floats);
  }

  /** Waits for the stream. */
  read(into: Float32Array = new Float32Array(this.length)): Float32Array {
    if (!this.isBfloat16) {
      cuda().download(into, this);
      return into;
    }
    return withArenaArray(this.length, (widened) => {
      cuda().combine(this, 1, undefined, 0, widened);
      return widened.read(into);
    });
  }
}

/** Memory of the current stream's arena, whose contents are whatever was there before. */
export class ArenaArray extends GpuArray {
  constructor(length: number, precision: Precision = 'float32') {
    const isBfloat16 = precision === 'bfloat16';
    super(cuda().allocate(isBfloat16 ? Math.ceil(length / 2) : length), length, isBfloat16);
  }

  release(): void {
    cuda().release(this.address);
  }
}

export function withArenaArray<T>(length: number, action: (floats: GpuArray) => T): T {
  const floats = new ArenaArray(length);
  try {
    return action(floats);
  } finally {
    floats.release();
  }
}

import type { Floats } from '../native/kernels.js';
import type { Precision } from '../options.js';
import { ArenaArray, type GpuArray } from './gpu-array.js';
import type { GpuKernels } from './kernels.js';

/**
 * Weights as products read them: rounded to bfloat16, or several side by side. A copy is made when a product
 * first needs it after a fetch. The copies stay in the arena, so `mini-batch-fit` counts them.
 */
export class WeightCopies {
  /** A number for each array that may be copied. */
  private readonly numbers = new Map<Floats, number>();
  private readonly copies = new Map<string, GpuArray>();
  private readonly current = new Set<GpuArray>();

  constructor(private readonly kernels: GpuKernels) {}

  /** The caller promises to call `invalidate` whenever these values change. */
  allow(weight: Floats): void {
    if (!this.numbers.has(weight)) this.numbers.set(weight, this.numbers.size);
  }

  invalidate(): void {
    this.current.clear();
  }

  /** Up to three matrices of this width side by side, or nothing unless all may be copied. */
  joined(parts: Floats[], width: number, precision: Precision): GpuArray | undefined {
    if (!parts.every((part) => this.numbers.has(part))) return undefined;
    const key = `${parts.map((part) => this.numbers.get(part))} ${width} ${precision}`;
    const copy = this.copies.get(key) ?? new ArenaArray(parts.length * parts[0].length, precision);
    if (this.current.has(copy)) return copy;
    this.copies.set(key, copy);
    this.kernels.joinColumns(parts[0], parts[1], parts[2], copy, width);
    this.current.add(copy);
    return copy;
  }
}

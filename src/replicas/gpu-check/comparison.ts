import type { Precision } from '../../backends/options.js';

/** What a case computes, by name. */
export type Results = Record<string, ArrayLike<number>>;

/**
 * How far a result of an op may lie from the CPU's, as a share of its largest value.
 *
 * The inputs of the cases are exact in bfloat16, so only what a kernel computes is rounded. One rounding
 * changes a number by at most 2^-8 of it in bfloat16, and by 2^-10 in TF32 even where the hardware cuts the
 * digits off. No result is more than five roundings from its inputs, as a gradient through attention is. The
 * errors of a sum's terms are independent, so they grow no faster than the sum does. This allows eight.
 */
export const OP_TOLERANCE: Record<Precision, number> = { float32: 2 ** -7, bfloat16: 2 ** -5 };

/** The same for the optimizer, which is float32 throughout: a thousand times the rounding of 2^-24. */
export const STEP_TOLERANCE = 2 ** -14;

/** The largest difference, over the largest of `expected`. It is NaN if any of `actual` is. */
export function relativeError(actual: ArrayLike<number>, expected: ArrayLike<number>): number {
  let difference = 0;
  let largest = 0;
  for (let i = 0; i < expected.length; i++) {
    difference = Math.max(difference, Math.abs(actual[i] - expected[i]));
    largest = Math.max(largest, Math.abs(expected[i]));
  }
  return difference === 0 ? 0 : difference / largest;
}

/** One result of one case, beside the CPU's. */
export interface Comparison {
  kernel: string;
  result: string;
  error: number;
  tolerance: number;
}

export function compare(
  kernel: string,
  actual: Results,
  expected: Results,
  tolerance: number,
): Comparison[] {
  return Object.keys(expected).map((result) => ({
    kernel,
    result,
    error: relativeError(actual[result], expected[result]),
    tolerance,
  }));
}

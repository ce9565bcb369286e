// Marian's integer matrices: each weight times one multiplier, rounded.
import { sharedFloats } from '../../../io/shared-floats.js';

const LARGEST = 127;

/** So many rows are transposed at a time, so that both sides stay in the cache. */
const BAND = 32;

/** The weights of a matrix with so many `columns`. */
export function dequantize(
  integers: Int8Array | Int16Array,
  multiplier: number,
  columns: number,
  isTransposed: boolean,
): Float32Array {
  const weights = sharedFloats(integers.length);
  const step = Math.fround(1 / multiplier);
  if (!isTransposed) {
    for (let i = 0; i < weights.length; i++) weights[i] = integers[i] * step;
    return weights;
  }
  const rows = weights.length / columns;
  for (let first = 0; first < rows; first += BAND) {
    const end = Math.min(rows, first + BAND);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < end; row++)
        weights[row * columns + column] = integers[column * rows + row] * step;
    }
  }
  return weights;
}

/** Eight bits for each weight. The weight that is furthest from zero becomes ±127. */
export function quantize(
  weights: Float32Array,
  columns: number,
  isTransposed: boolean,
): { integers: Int8Array; multiplier: number } {
  let furthest = 0;
  for (let i = 0; i < weights.length; i++) furthest = Math.max(furthest, Math.abs(weights[i]));
  const exact = Math.fround(LARGEST / furthest);
  // Any multiplier will do for zeros.
  const multiplier = exact === Infinity ? 1 : exact;
  const integers = new Int8Array(weights.length);
  const rows = weights.length / columns;
  const [rowStep, columnStep] = isTransposed ? [1, rows] : [columns, 1];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const weight = weights[row * columns + column];
      integers[row * rowStep + column * columnStep] = Math.round(weight * multiplier);
    }
  }
  return { integers, multiplier };
}

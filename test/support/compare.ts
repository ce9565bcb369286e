import { expect } from 'vitest';
import { readModelFile } from '#dist/models/formats/npz.js';

/** NaN if any value is. */
export function largestDifference(a, b) {
  expect(a.length).toBe(b.length);
  return Array.from(a).reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), 0);
}

/** Equal to within `tolerance` of the largest expected value, or of 1. */
export function expectClose(actual, expected, tolerance, label) {
  const scale = Array.from(expected).reduce((most, value) => Math.max(most, Math.abs(value)), 1);
  expect(largestDifference(actual, expected), label).toBeLessThanOrEqual(tolerance * scale);
}

const DECIMAL = /-?\d+\.\d+(?:e[+-]\d+)?/g;

/** The same text, with decimals equal to 1e-4 relative or to the last digit that was printed. */
export function expectSameLines(actual, expected) {
  const [actualWords, expectedWords] = [actual, expected].map((lines) =>
    lines.map((line) => line.replaceAll(DECIMAL, '#')),
  );
  expect(actualWords).toEqual(expectedWords);
  for (const [i, line] of expected.entries()) {
    const numbers = actual[i].match(DECIMAL);
    for (const [j, printed] of (line.match(DECIMAL) ?? []).entries()) {
      // gNorm has only four decimals.
      const rounding = line.includes(`gNorm ${printed}`) ? 1.0001e-4 : 0;
      const tolerance = Math.max(1e-4 * Math.abs(Number(printed)), rounding);
      expect(Math.abs(numbers[j] - printed), `${actual[i]}\n${line}`).toBeLessThanOrEqual(
        tolerance,
      );
    }
  }
}

export async function tensorsOf(path) {
  return (await readModelFile(path)).tensors;
}

/** Key biases are left out: their true gradient is zero, so Adam moves them by rounding noise. */
export async function expectSameWeights(actualPath, expectedPath, tolerance) {
  const [actual, expected] = [await tensorsOf(actualPath), await tensorsOf(expectedPath)];
  expect([...actual.keys()].toSorted()).toEqual([...expected.keys()].toSorted());
  for (const [name, { shape, data }] of expected) {
    expect(actual.get(name).shape, name).toEqual(shape);
    if (name.endsWith('_bk')) continue;
    expect(largestDifference(actual.get(name).data, data), name).toBeLessThanOrEqual(tolerance);
  }
}

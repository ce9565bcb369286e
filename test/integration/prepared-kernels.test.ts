import { describe, expect, test } from 'vitest';
import { PreparedMatrix, prepareTable } from '#dist/backends/native/prepared/matrix.js';
import { int8Units } from '#dist/backends/native/prepared/units.js';
import { range } from '#dist/common/numbers.js';
import { loadAddon } from '#dist/system/addon.js';
import {
  attentionCases,
  matrixOf,
  plainProduct,
  productCases,
  productOf,
} from '../fixtures/prepared-cases.js';
import { instructionSets, randomFloats } from '../support/backends.js';
import { expectClose, largestDifference } from '../support/compare.js';

describe.for(instructionSets)('the %s build', (build) => {
  const addon = loadAddon(build);

  test('a table that is prepared and released in parts is the whole one, and gives its rows back', () => {
    const [words, width] = [2069, 5];
    const w = randomFloats(words * width, 1);
    const table = { data: w.slice(), shape: [words, width] };
    const data = prepareTable(
      addon,
      table,
      (length) => new Float32Array(length),
      (part) => part.fill(0),
    );
    expect(table.data.some(Boolean)).toBe(false);
    expect(data.cells).toEqual(matrixOf(addon, 'float32', w, width).data.cells);
    const found = new PreparedMatrix(addon, data).lookUp(Int32Array.of(2068, -1, 1024, 0));
    const rowOf = (word) => [...w.subarray(word * width, (word + 1) * width)];
    expect([...found.ids]).toEqual([0, -1, 2, 3]);
    expect([...found.table]).toEqual(
      [rowOf(2068), Array(width).fill(0), rowOf(1024), rowOf(0)].flat(),
    );
  });

  test.for(Object.keys(attentionCases))('computes %s', (name) => {
    const { actual, expected } = attentionCases[name](addon);
    expectClose(actual, expected, 2e-6);
  });

  test('gives the same bits with every 8-bit unit', () => {
    const [x, w] = [randomFloats(13 * 1100, 1), randomFloats(1100 * 50, 2)];
    const [portable, ...others] = int8Units(addon).map((unit) =>
      productOf(matrixOf(addon, unit, w, 1100), x),
    );
    expectClose(portable, plainProduct(x, w, 1100).flat(), 0.02);
    for (const other of others) expect(other).toEqual(portable);
  });

  test.for([127, 7])('keeps weights that lie on one grid of %i steps exactly', (steps) => {
    // Only the first output has the largest weight, so the others' own scales would not fit the grid.
    const w = randomFloats(20 * 6, 1).map((value, i) =>
      Math.fround(0.013 * (i === 0 ? steps : Math.round(0.7 * steps * value))),
    );
    const x = Float32Array.from({ length: 400 }, (_, i) => (i % 21 === 0 ? 126.99 / 127 : 0));
    const expected = range(120).map((i) => w[(i % 6) * 20 + Math.floor(i / 6)]);
    const actual = productOf(matrixOf(addon, 'portable', w, 20), x);
    expect(largestDifference(actual, expected)).toBeLessThan(1e-6);
  });

  describe.for(['float32', ...int8Units(addon)])('with the unit %s', (unit) => {
    test.for(Object.keys(productCases))('computes %s', (name) => {
      const { actual, expected } = productCases[name](addon, unit);
      expectClose(actual, expected, 2e-6);
    });

    test('gives a row the same bits in any batch', () => {
      const [rows, inputs, outputs] = [1000, 1100, 17];
      const x = randomFloats(rows * inputs, 1).map((value, i) => value * (1 + i / inputs));
      const matrix = matrixOf(addon, unit, randomFloats(inputs * outputs, 2), inputs);
      const bias = randomFloats(outputs, 3);
      const together = productOf(matrix, x, bias, 2);
      for (const count of [1, 2, 3, 5, 7, 13]) {
        const last = productOf(matrix, x.subarray(-count * inputs), bias, 2);
        expect(last).toEqual(together.subarray(-count * outputs));
      }
    });

    test('passes zeros and NaN on, to their own rows and outputs only', () => {
      const matrix = matrixOf(addon, unit, Float32Array.of(1, 1, 0, 0, NaN, 1), 2);
      const y = productOf(matrix, Float32Array.of(0, 0, NaN, 1, 2, 2), Float32Array.of(5, 6, 7));
      expect([...y]).toEqual([5, 6, NaN, NaN, NaN, NaN, expect.closeTo(9, 2), 6, NaN]);
    });
  });
});

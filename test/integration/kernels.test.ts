import * as tf from '@tensorflow/tfjs-core';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadAddon } from '#dist/system/addon.js';
import { Arena } from '#dist/backends/native/arena.js';
import { addNorm } from '#dist/backends/ops/add-norm.js';
import { attention } from '#dist/backends/ops/attention.js';
import { AttentionSpans } from '#dist/backends/ops/spans.js';
import { linear } from '#dist/backends/ops/linear.js';
import { outputLoss } from '#dist/backends/ops/output.js';
import { fallbacks, instructionSets, onBackend } from '../support/backends.js';
import { randomFloats, randomTensor } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { evaluate, kernelTable } from '../fixtures/kernel-table.js';

test('the native kernels are built', () => {
  expect(instructionSets).toContain('portable');
});

test.for(kernelTable)('$name equals its plain definition on every build', async (row) => {
  const expected = await onBackend('cpu', () => evaluate(row.op.plain, row));
  for (const name of instructionSets) {
    const actual = await onBackend(name, () => evaluate(row.op, row));
    expect(fallbacks[name].splice(0)).toEqual([]);
    for (const key of Object.keys(expected)) {
      expectClose(actual[key], expected[key], 2e-5, `${key} on ${name}`);
    }
    expect(tf.backend().numDataIds()).toBe(0);
  }
});

describe.for(instructionSets)('%s', (name) => {
  const addon = loadAddon(name);

  test('a matrix product equals the sums of products, for any size and order', () => {
    const size = fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 700 }));
    const sizes = fc.tuple(size, size, size).filter(([m, n, k]) => m * n * k < 2e7);
    const property = fc.property(sizes, fc.boolean(), fc.boolean(), ([m, n, k], ta, tb) => {
      const [a, b] = [randomFloats(m * k, 1), randomFloats(k * n, 2)];
      const actual = new Float32Array(m * n).fill(NaN);
      addon.matMul(a, b, actual, m, n, k, ta, tb);
      const expected = actual.map((_, at) => {
        const [i, j] = [Math.floor(at / n), at % n];
        let sum = 0;
        for (let p = 0; p < k; p++)
          sum += a[ta ? p * m + i : i * k + p] * b[tb ? j * k + p : p * n + j];
        return sum;
      });
      expectClose(actual, expected, 1e-5);
    });
    fc.assert(property, { seed: 1, numRuns: 80 });
  });

  test('an op that the addon lacks still runs, is reported once, and owns its result', async () => {
    const kept = await onBackend(name, () => {
      const sum = tf.add(tf.tensor1d([1, 2, 3]), tf.tensor1d([10, 20, 30]));
      const part = tf.stridedSlice(tf.stridedSlice(sum, [1], [3]), [0], [2]);
      const read = sum.dataSync();
      sum.dispose();
      tf.add(tf.ones([3]), tf.ones([3]));
      return [[...part.dataSync()], [...read]];
    });
    expect(kept).toEqual([
      [22, 33],
      [11, 22, 33],
    ]);
    expect(fallbacks[name].splice(0)).toEqual(['StridedSlice']);
  });

  test('a weight used by fused and stock ops gets each gradient in its accumulator once', async () => {
    const run = () => {
      const [x, w, accumulator] = [
        randomTensor([4, 6], 1),
        randomTensor([6, 6], 2),
        tf.zeros([6, 6]),
      ];
      tf.backend().bindAccumulator?.(w, accumulator);
      const twice = (v) => linear({ x: linear({ x, w: v }, {}), w: v }, {});
      const gradient = tf.grad((v) => tf.matMul(twice(tf.clone(v)), v))(w);
      return (tf.getBackend() === 'cpu' ? gradient : accumulator).dataSync();
    };
    expectClose(await onBackend(name, run), await onBackend('cpu', run), 1e-5);
  });

  test('a NaN in one call does not reach the next through working memory', async () => {
    const gradient = (keys, value) => {
      const spans = new AttentionSpans([{ start: 0, length: 2 }], [{ start: 0, length: keys }]);
      const k = tf.tensor(new Float32Array(keys * 32).fill(value), [keys, 32]);
      return tf
        .grad((q) => attention({ q, k, v: k }, { spans, heads: 1 }))(tf.ones([2, 32]))
        .dataSync();
    };
    await onBackend(name, () => gradient(40, NaN));
    expectClose(await onBackend(name, () => gradient(5, 1)), new Float32Array(64), 1e-5);
  });

  test('dropout keeps the share asked for, and rescales it', async () => {
    const dropout = { rate: 0.25, seed: 7 };
    const y = await onBackend(name, () =>
      addNorm({ x: tf.ones([100, 1000]) }, { dropout }).dataSync(),
    );
    expect(new Set(y)).toEqual(new Set([0, Math.fround(4 / 3)]));
    expect(y.filter((value) => value === 0).length / y.length).toBeCloseTo(0.25, 2);
  });

  test('the loss survives huge logits, and does not hide a NaN', async () => {
    const loss = (value) => () => {
      const inputs = { x: tf.tensor2d([[value]]), w: tf.tensor2d([[1], [-1]]) };
      return outputLoss(inputs, { labels: Int32Array.of(1), smoothing: 0 }).dataSync()[0];
    };
    expect(await onBackend(name, loss(1000))).toBe(2000);
    expect(await onBackend(name, loss(NaN))).toBeNaN();
  });

  test('a wrong size, index or type throws instead of touching memory', () => {
    const floats = randomFloats(6, 1);
    expect(() => addon.matMul(floats, floats, floats, 2, 3, 3, false, false)).toThrow(/do not fit/);
    expect(() => addon.embedBackward(floats, Int32Array.of(0, 2), floats, 3, 1)).toThrow(/range/);
    expect(() => addon.sumOfSquares(new Float64Array(2))).toThrow(/Float32Array/);
    expect(() => addon.logSumExp(floats, floats, -1)).toThrow(/count/);
  });
});

test('the arena never hands out memory that is in use, and takes all of it back', () => {
  const step = fc.record({ size: fc.nat(5000), release: fc.option(fc.nat()) });
  const property = fc.property(fc.array(step, { maxLength: 60 }), (steps) => {
    const arena = new Arena();
    const origin = arena.allocate(1);
    arena.release(origin);
    const live = [];
    for (const [mark, { size, release }] of steps.entries()) {
      live.push({ mark, array: arena.allocate(size).fill(mark) });
      if (release !== null) arena.release(live.splice(release % live.length, 1)[0].array);
    }
    for (const { mark, array } of live) expect(array.every((value) => value === mark)).toBe(true);
    for (const { array } of live) arena.release(array);
    const large = arena.allocate(1_000_000);
    expect(large.buffer === origin.buffer && large.byteOffset === origin.byteOffset).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

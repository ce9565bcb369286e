// Products in bfloat16 on the CPU: emulated on every build, and on each real unit that this CPU has.
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { usableUnits } from '#dist/backends/native/bfloat16.js';
import { loadAddon } from '#dist/system/addon.js';
import { evaluate, kernelTable } from '../fixtures/kernel-table.js';
import { instructionSets, onBackend, randomFloats, roundToBfloat16 } from '../support/backends.js';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { expectClose } from '../support/compare.js';
import { smallRun } from '../support/small-run.js';

const units = instructionSets.flatMap((build) =>
  [1, 2, 3].filter((unit) => loadAddon(build).hasBfloat16Unit(unit)).map((unit) => [unit, build]),
);

describe.for(units)('unit %i of %s', ([unit, build]) => {
  const addon = loadAddon(build);
  function useUnit() {
    addon.useBfloat16Unit(unit);
    onTestFinished(() => addon.useBfloat16Unit(0));
  }
  function product(a, b, [m, n, k], ta = false, tb = false) {
    const c = new Float32Array(m * n).fill(NaN);
    addon.matMul(a, b, c, m, n, k, ta, tb);
    return c;
  }

  test("a product is float32's of the rounded operands, for any size and order", () => {
    useUnit();
    const size = fc.oneof(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 900 }));
    const sizes = fc.tuple(size, size, size).filter(([m, n, k]) => m * n * k < 3e7);
    const property = fc.property(sizes, fc.boolean(), fc.boolean(), (shape, ta, tb) => {
      const [m, n, k] = shape;
      const [a, b] = [randomFloats(m * k, 1), randomFloats(k * n, 2)];
      addon.useBfloat16Unit(0);
      const expected = product(roundToBfloat16(a), roundToBfloat16(b), shape, ta, tb);
      addon.useBfloat16Unit(unit);
      expectClose(product(a, b, shape, ta, tb), expected, 1e-5);
    });
    // Several blocks of depth, and several of columns.
    const examples = [[[40, 600, 800], true, false]];
    fc.assert(property, { seed: 1, numRuns: 60, examples });
  });

  test('a tie rounds to even, and what is not finite stays so', () => {
    useUnit();
    const fullNan = new Float32Array(Uint32Array.of(0x7fffffff).buffer);
    const a = Float32Array.of(0, 1 + 2 ** -8, 1 + 3 * 2 ** -8, Infinity);
    a.set(fullNan);
    expect([...product(a, Float32Array.of(1), [4, 1, 1])]).toEqual([NaN, 1, 1 + 2 ** -6, Infinity]);
  });

  // Rounding can turn the sign of a sum, and with it ReLU's whole gradient.
  const layers = kernelTable.filter(({ name }) => /^(linear|output loss)(?!.*relu)/.test(name));
  test.for(layers)("$name is near float32's", async (row) => {
    const expected = await onBackend(build, () => evaluate(row.op, row));
    useUnit();
    const actual = await onBackend(build, () => evaluate(row.op, row));
    expect(actual).not.toEqual(expected);
    for (const key of Object.keys(expected)) expectClose(actual[key], expected[key], 2 ** -6, key);
  });
});

const TRAIN = 'train -c small.yml --cpu-threads 1';
const onUnit = (unit) => ({ ownProcess: true, env: { GRAPHGROUP_BFLOAT16_UNIT: unit } });
const costsOf = (log) => costLines(log).map((line) => Number(/Cost (\S+)/.exec(line)[1]));

test.for(usableUnits().slice(1))(
  "training on %s has costs within 1% of float32's",
  async (unit) => {
    const expected = costsOf((await graphgroup(smallRun(), TRAIN)).log);
    const { log } = await graphgroup(smallRun(), `${TRAIN} --precision bfloat16`, onUnit(unit));
    expect(log).toContain(`, bfloat16 (${unit})`);
    const costs = costsOf(log);
    expect(costs).toHaveLength(6);
    expect(costs).not.toEqual(expected);
    for (const [i, cost] of costs.entries())
      expect(Math.abs(cost / expected[i] - 1)).toBeLessThan(0.01);
  },
);

test('without a unit, and in translation, the log says that bfloat16 has no effect', async () => {
  const folder = smallRun();
  const trained = await graphgroup(folder, `${TRAIN} --fp16`, onUnit('none'));
  expect(trained.log).toMatch(/No effect from fp16: on a CPU, bfloat16 needs AMX or AVX512-BF16/);
  const translated = await graphgroup(
    folder,
    'translate -c model.npz.decoder.yml -i test.en --precision bfloat16',
  );
  expect(translated.log).toMatch(/No effect from precision: on a CPU, only training/);
});

test('a unit that the CPU lacks is refused', () =>
  expectRefusal(
    smallRun(),
    `${TRAIN} --fp16`,
    /is sve; this CPU has none, emulated/,
    onUnit('sve'),
  ));

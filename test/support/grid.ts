import { expect } from 'vitest';
import { tensorsOf } from './compare.js';

/** How far the values lie from multiples of their largest magnitude / levels, in steps of that grid. */
export function distanceFromGrid(data, levels) {
  const step = data.reduce((most, value) => Math.max(most, Math.abs(value)), 0) / levels || 1;
  return data.reduce(
    (most, value) => Math.max(most, Math.abs(value / step - Math.round(value / step))),
    0,
  );
}

/** Every matrix of the model lies on the grid of so many bits, and its biases do only if they should. */
export async function expectOnGrid(path, bits, { biases = false } = {}) {
  const tensors = [...(await tensorsOf(path))];
  const off = tensors.filter(
    ([, { data }]) => !(distanceFromGrid(data, 2 ** (bits - 1) - 1) < 1e-4),
  );
  expect(off.filter(([, { shape }]) => shape[0] > 1).map(([name]) => name)).toEqual([]);
  expect(off.length === 0).toBe(biases);
}

import { tf } from '../backends/tf.js';
import type { Layout } from './layout.js';
import type { Weights } from './model.js';

/**
 * A tensor for each slot of `flat`. The CPU backends keep the array that they are given, so these
 * are views: a write to `flat` changes them.
 */
export function viewTensors(layout: Layout, flat: Float32Array): Weights {
  return Object.fromEntries(
    layout.slots.map(({ name, shape, begin, end }) => [
      name,
      tf.tensor(flat.subarray(begin, end), shape),
    ]),
  );
}

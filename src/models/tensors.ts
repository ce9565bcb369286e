import { tf } from '../backends/tf.js';
import type { NativeBackend } from '../backends/native/backend.js';
import type { Floats } from '../backends/native/kernels.js';
import type { Layout } from './layout.js';
import type { Weights } from './model.js';

export function tensorOn(values: Floats, shape: number[]): tf.Tensor {
  if (values instanceof Float32Array) return tf.tensor(values, shape);
  return tf.engine().makeTensorFromTensorInfo((tf.backend() as NativeBackend).view(values, shape));
}

/**
 * A tensor for each slot of `flat`. Where the backend computes in that same memory they are views, and a
 * write to `flat` changes them. Otherwise the backend takes a copy.
 */
export function viewTensors(layout: Layout, flat: Floats): Weights {
  return Object.fromEntries(
    layout.slots.map(({ name, shape, begin, end }) => [
      name,
      tensorOn(flat.subarray(begin, end), shape),
    ]),
  );
}

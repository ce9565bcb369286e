import { requireLendable } from '../backends/external-floats.js';
import { nativeKernels } from '../backends/native/addon.js';
import type { FlatArrays } from './replica.js';

/** Each array has a file of its own, since one mapping of both would halve the largest model on Node 20. */
export function mapFlatArrays(descriptors: number[], size: number): FlatArrays {
  requireLendable(size, 'The model', 'Use Node 22 or later, or another backend than tensorflow');
  // Nothing of length 0 can be mapped.
  const [weights, gradients] = descriptors.map((file) =>
    nativeKernels()
      .addon!.mapSharedFile(file, size || 1)
      .subarray(0, size),
  );
  return { weights, gradients };
}

import { fusedOp } from './fused.js';
import type { tf } from '../tf.js';
import { gatherRows } from './gather-rows.js';

/** Rows of a matrix. If that is a weight, the kernel's gradient touches only those rows of its accumulator. */
export const pickRows = fusedOp(
  'GraphgroupPickRows',
  ({ x }: { x: tf.Tensor }, { rows }: { rows: Int32Array }) => gatherRows(x, rows),
);

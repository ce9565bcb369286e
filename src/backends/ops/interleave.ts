import { tf } from '../tf.js';
import { fusedOp } from './fused.js';

/** The order in which rows come when they are cut into equal parts, and each part gives one in turn. */
export function interleavedRows(rows: number, parts: number): Int32Array {
  const each = rows / parts;
  return Int32Array.from({ length: rows }, (_, i) => (i % parts) * each + Math.floor(i / parts));
}

/** Row 2i is row i of the first half of `x`, and row 2i + 1 is row i of the second. */
export const interleaveHalves = fusedOp(
  'GraphgroupInterleaveHalves',
  ({ x }: { x: tf.Tensor }, _attrs: object) => tf.reshape(tf.concat(tf.split(x, 2), 1), x.shape),
);

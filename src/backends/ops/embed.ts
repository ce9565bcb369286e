import { tf } from '../tf.js';
import { fusedOp } from './fused.js';
import { gatherRows } from './gather-rows.js';

/** The id whose embedding is all zeros. */
export const NO_WORD = -1;

/** Row i is `scale * table[ids[i]] + signal[positions[i]]`. */
export const embed = fusedOp(
  'GraphgroupEmbed',
  (
    { table }: { table: tf.Tensor },
    attrs: {
      ids: Int32Array;
      scale: number;
      positions: Int32Array;
      /** One row for each position, as wide as the table's. */
      signal: Float32Array;
    },
  ) => {
    const { ids, scale, positions, signal } = attrs;
    const width = table.shape[1]!;
    const rows = gatherRows(
      table,
      ids.map((id) => Math.max(id, 0)),
    );
    const scales = Float32Array.from(ids, (id) => (id === NO_WORD ? 0 : scale));
    const signals = tf.tensor2d(signal, [signal.length / width, width]);
    return tf.add(
      tf.mul(rows, tf.tensor2d(scales, [ids.length, 1])),
      tf.gather(signals, tf.tensor1d(positions, 'int32')),
    );
  },
);

// R-Drop (Liang et al., 2021): each sentence is computed twice, with different dropout, and the loss draws
// the two predictions together.
import { interleaveHalves } from '../../backends/ops/interleave.js';
import { type OutputInputs, outputLoss } from '../../backends/ops/output.js';
import type { tf } from '../../backends/tf.js';
import type { Sentences, TextSlice } from '../../data/batch.js';

function repeat(values: Int32Array): Int32Array {
  const both = new Int32Array(2 * values.length);
  both.set(values);
  both.set(values, values.length);
  return both;
}

const repeatSentences = ({ ids, lengths }: Sentences): Sentences => ({
  ids: repeat(ids),
  lengths: repeat(lengths),
});

/** The slice's sentences, and then the same again. A dropout mask goes by the row, so the copies get different ones. */
export function twice({ source, target }: TextSlice): TextSlice {
  return { source: source && repeatSentences(source), target: repeatSentences(target) };
}

/**
 * The loss of `slice`, from the states of `twice(slice)`. It is half of the paper's, so that it is the
 * usual one where the copies agree: their mean cost + alpha × (KL(p ‖ q) + KL(q ‖ p)) / 4.
 */
export function rDropLoss(
  output: OutputInputs,
  { target, labelWeights }: TextSlice,
  { alpha, smoothing }: { alpha: number; smoothing: number },
): tf.Tensor {
  const length = 2 * target.ids.length;
  return outputLoss(
    { ...output, x: interleaveHalves({ x: output.x }, {}) },
    {
      labels: Int32Array.from({ length }, (_, i) => target.ids[i >> 1]),
      labelWeights: Float32Array.from({ length }, (_, i) => (labelWeights?.[i >> 1] ?? 1) / 2),
      smoothing,
      divergence: alpha / 2,
    },
  );
}

import { range, sum } from '../../common/numbers.js';
import { randomBits } from '../../common/random.js';
import { nativeKernels } from '../native/addon.js';
import type { CpuKernels, Floats } from '../native/kernels.js';
import { type Sampling, SAMPLING_METHODS } from '../sampling.js';
import { tf } from '../tf.js';
import { fusedOp } from './fused.js';

export interface SamplingAttrs extends Sampling {
  k: number;
  /** For each row, the seed of its noise. */
  seeds: Int32Array;
  /** Columns that are taken out before pruning. */
  banned: Int32Array;
}

/** A word that is this far below the best, after the temperature, is never drawn. */
const LEAST_EXPONENT = -80;

/** The least term of the softmax that survives pruning. The largest term is 1. */
function leastKept(terms: number[], { method, bound }: Sampling): number {
  if (method === 'full' || (method === 'nucleus' && bound >= 1)) return 0;
  if (method === 'epsilon') return Math.min(1, bound * sum(terms));
  const falling = terms.toSorted((a, b) => b - a);
  if (method === 'topk') return falling[bound - 1] ?? 0;
  let left = bound * sum(terms);
  return falling.find((term) => (left -= term) < 0) ?? 0;
}

/** The log-softmax of one row, after pruning, the temperature and Gumbel noise. */
function noisyScores(row: Float32Array, seed: number, attrs: SamplingAttrs): number[] {
  const logits = Array.from(row);
  for (const word of attrs.banned) logits[word] = -Infinity;
  const largest = logits.reduce((a, b) => Math.max(a, b));
  const terms = logits.map((logit) => Math.exp(logit - largest));
  const least = leastKept(terms, attrs);
  const noisy = logits.map((logit, word) => {
    const exponent = (logit - largest) / attrs.temperature;
    if (terms[word] < least || exponent < LEAST_EXPONENT) return 0;
    const uniform = ((randomBits(seed, word) >>> 1) + 0.5) / 2 ** 31;
    return Math.exp(exponent) / -Math.log1p(-uniform);
  });
  const total = sum(noisy);
  return noisy.map((term) => Math.log(term / total));
}

/** The op of `sampleWords`. */
export const noisyTopK = fusedOp(
  'GraphgroupSampleWords',
  ({ logits }: { logits: tf.Tensor }, attrs: SamplingAttrs) => {
    const [rows, width] = logits.shape as number[];
    const all = logits.dataSync<'float32'>();
    const result = new Float32Array(2 * rows * attrs.k);
    for (let row = 0; row < rows; row++) {
      const scores = noisyScores(
        all.subarray(row * width, (row + 1) * width),
        attrs.seeds[row],
        attrs,
      );
      const words = range(width)
        .toSorted((a, b) => scores[b] - scores[a] || a - b)
        .slice(0, attrs.k);
      result.set(
        words.map((word) => scores[word]),
        row * attrs.k,
      );
      result.set(words, (rows + row) * attrs.k);
    }
    return tf.tensor(result, [2, rows, attrs.k]);
  },
);

/** Fills `result` as the op's is laid out. Both arrays are the host's. */
export function runSamplingKernel(
  addon: Pick<CpuKernels, 'sampleWords'>,
  logits: Floats,
  result: Floats,
  { seeds, banned, k, method, bound, temperature }: SamplingAttrs,
): void {
  const words = new Int32Array(seeds.length * k);
  // prettier-ignore
  addon.sampleWords(logits, seeds, banned, result.subarray(0, words.length), words,
    logits.length / seeds.length, k, SAMPLING_METHODS.indexOf(method), bound, temperature);
  result.set(words, words.length);
}

/**
 * The `k` best words of each row of logits after pruning, the temperature and Gumbel noise, so the
 * first is a sample. The result is laid out as [2, rows, k]: their noisy log-probabilities, then their
 * ids. If fewer survive pruning, the rest score -Infinity.
 */
export function sampleWords(logits: tf.Tensor, attrs: SamplingAttrs): Float32Array {
  const { addon } = nativeKernels();
  if (noisyTopK.hasKernel() || !addon) return noisyTopK({ logits }, attrs).dataSync<'float32'>();
  // Other backends, such as a GPU's, hand their logits to the CPU's kernel.
  const result = new Float32Array(2 * attrs.seeds.length * attrs.k);
  runSamplingKernel(addon, logits.dataSync<'float32'>(), result, attrs);
  return result;
}

// The kernel that samples, against its definition and against probabilities that are worked out here.
import { describe, expect, test } from 'vitest';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { noisyTopK, runSamplingKernel } from '#dist/backends/ops/sample-words.js';
import { tf } from '#dist/backends/tf.js';
import { range, sum } from '#dist/common/numbers.js';
import { deriveSeed, Random } from '#dist/common/random.js';

const seedsOf = (rows) => Int32Array.from(range(rows), (row) => deriveSeed(7, row));

function byKernel(logits, attrs) {
  const result = new Float32Array(2 * attrs.seeds.length * attrs.k);
  runSamplingKernel(nativeKernels().addon, logits, result, attrs);
  return result;
}

describe('the share of draws that each word gets', () => {
  // The first word is banned, and the others have these probabilities among themselves.
  const p = [0.05, 0.4, 0.001, 0.25, 0.099, 0.2];
  const row = [3, ...p.map(Math.log)];
  const rows = 40_000;
  const logits = Float32Array.from(range(rows * row.length), (i) => row[i % row.length] + 5);

  test.each([
    ['full', 0, 1, p],
    ['full', 0, 2, p.map(Math.sqrt)],
    ['topk', 2, 1, [0, 0.4, 0, 0.25, 0, 0]],
    ['topk', 1, 1, [0, 1, 0, 0, 0, 0]],
    ['topk', 50, 1, p],
    ['nucleus', 0.7, 1, [0, 0.4, 0, 0.25, 0, 0.2]],
    ['nucleus', 0.7, 0.5, [0, 0.4 ** 2, 0, 0.25 ** 2, 0, 0.2 ** 2]],
    ['nucleus', 0, 1, [0, 1, 0, 0, 0, 0]],
    ['nucleus', 1, 1, p],
    ['epsilon', 0.06, 1, [0, 0.4, 0, 0.25, 0.099, 0.2]],
    ['epsilon', 0.9, 1, [0, 1, 0, 0, 0, 0]],
    ['full', 0, 1e-6, [0, 1, 0, 0, 0, 0]],
  ])('%s %d at temperature %d', (method, bound, temperature, weights) => {
    const attrs = {
      method,
      bound,
      temperature,
      k: 1,
      seeds: seedsOf(rows),
      banned: Int32Array.of(0),
    };
    const counts = row.map(() => 0);
    for (const word of byKernel(logits, attrs).subarray(rows)) counts[word]++;
    for (const [word, weight] of [0, ...weights].entries()) {
      const share = weight / sum(weights);
      const deviation = Math.sqrt(rows * share * (1 - share));
      expect(Math.abs(counts[word] - rows * share)).toBeLessThanOrEqual(4 * deviation);
    }
  });
});

test.each([
  ['full', 0, 1, 4],
  ['full', 0, 0.7, 70],
  ['topk', 9, 1.5, 12],
  ['nucleus', 0.95, 1, 3],
  ['epsilon', 0.02, 1, 5],
])('the kernel equals the definition for %s %d at %d', async (method, bound, temperature, k) => {
  await tf.setBackend('cpu');
  const [rows, width] = [20, 331];
  const random = new Random(3);
  const logits = Float32Array.from(range(rows * width), () => 12 * random.uniform() ** 3);
  const attrs = {
    method,
    bound,
    temperature,
    k,
    seeds: seedsOf(rows),
    banned: Int32Array.of(1, 330),
  };
  const plain = noisyTopK.plain({ logits: tf.tensor(logits, [rows, width]) }, attrs).dataSync();
  expect([...byKernel(logits, attrs)]).toEqual([...plain].map((value) => expect.closeTo(value, 4)));
});

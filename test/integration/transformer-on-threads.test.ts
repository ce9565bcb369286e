import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { packSentences, sliceOf, TextBatch } from '#dist/data/batch.js';
import { textModelSource } from '#dist/translation/inference.js';
import { expectClose } from '../support/compare.js';
import { startGroup, stateOf } from '../support/groups.js';
import { randomExamples, smallModel } from '../support/text.js';

const BASE = {
  // Wide enough for the gradient's norm to be summed in several blocks.
  'dim-emb': 64,
  'transformer-dim-ffn': 128,
  'transformer-dropout': 0.1,
  'exponential-smoothing': 0.01,
  'optimizer-params': [0.9, 0.98, 1e-9, 0.01],
  'learn-rate': 0.01,
  'clip-norm': 1,
};

async function trained(devices, overrides, batches = range(5).map((b) => randomExamples(9, b))) {
  const options = smallModel({ ...BASE, ...overrides });
  const { group, layout } = await startGroup(textModelSource(options), devices, options);
  for (const examples of batches) await group.update(TextBatch.of(examples));
  return { group, layout, options, state: await stateOf(group) };
}

function bytesOf({ weights, smoothed, optimizer }) {
  const arrays = [weights, smoothed, ...optimizer];
  return Buffer.concat(arrays.map(({ buffer }) => Buffer.from(buffer)));
}

test.for([
  ['asynchronous', 1, {}],
  ['synchronous', 3, { 'sync-sgd': true }],
])(
  '%s updates are bit-identical for any shards and optimizer threads',
  async ([, devices, mode]) => {
    const results = [];
    for (const [shards, threads] of [
      [1, 1],
      [7, 2],
      [64, 5],
    ]) {
      const { layout, state } = await trained(devices, {
        ...mode,
        shards,
        'optimizer-threads': threads,
      });
      expect(state.weights).not.toEqual(layout.initialWeights(1));
      results.push(bytesOf(state));
    }
    expect(results.map((bytes) => bytes.equals(results[0]))).toEqual([true, true, true]);
  },
);

test('an update is the same however its sentences are batched and shared out', async () => {
  const plain = { optimizer: 'sgd', 'optimizer-params': [], 'transformer-dropout': 0 };
  const examples = randomExamples(12, 1);
  const whole = await trained(1, plain, [examples]);
  const halves = [examples.slice(0, 5), examples.slice(5)];
  for (const mode of [{}, { 'sync-sgd': true }]) {
    const { state } = await trained(3, { ...plain, ...mode, 'optimizer-delay': 2 }, halves);
    expectClose(state.weights, whole.state.weights, 1e-6);
  }
});

test('training, scoring and search leak no tensor', async () => {
  const { group, options } = await trained(1, {});
  const tensors = () => group.reports.latest.tensors;
  const before = tensors();
  const examples = randomExamples(6, 1);
  const source = packSentences(examples.map(({ sides }) => sides[0]));
  const settings = { options, end: 0, banned: [1], weights: [1] };
  await group.evaluate([
    { kind: 'score', slice: sliceOf(examples) },
    { kind: 'search', source, settings },
  ]);
  for (const b of range(10)) await group.update(TextBatch.of(randomExamples(4, b)));
  await group.drain();
  expect(before).toBeGreaterThan(0);
  expect(tensors()).toBe(before);
});

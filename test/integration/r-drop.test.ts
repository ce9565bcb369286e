import * as tf from '@tensorflow/tfjs-core';
import { expect, test } from 'vitest';
import { rDropLoss } from '#dist/models/transformer/r-drop.js';
import { instructionSets, onBackend } from '../support/backends.js';
import { costLines, graphgroup } from '../support/cli.js';
import { expectClose } from '../support/compare.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

test.for(['cpu', ...instructionSets])("the loss on %s is half of the paper's", async (backend) => {
  // Two tokens, and then their second copies. With these weights, a state is its logits.
  const [p, q] = [
    [
      [0.5, 0.25, 0.25],
      [0.1, 0.6, 0.3],
    ],
    [
      [0.2, 0.7, 0.1],
      [0.3, 0.3, 0.4],
    ],
  ];
  const [labels, weights] = [Int32Array.of(0, 2), Float32Array.of(1, 3)];
  const kl = (a, b) => a.reduce((sum, each, i) => sum + each * Math.log(each / b[i]), 0);
  const paper = (t) =>
    -Math.log(p[t][labels[t]] * q[t][labels[t]]) + (5 * (kl(p[t], q[t]) + kl(q[t], p[t]))) / 2;
  const loss = await onBackend(backend, () => {
    const x = tf.tensor([...p, ...q].map((row, i) => row.map((each) => Math.log(each) + i)));
    const slice = { target: { ids: labels }, labelWeights: weights };
    return rDropLoss({ x, w: tf.eye(3) }, slice, { alpha: 5, smoothing: 0 }).dataSync()[0];
  });
  expect(loss).toBeCloseTo((paper(0) + 3 * paper(1)) / 2, 4);
});

async function train(flags) {
  const folder = smallRun();
  folder.write('train.align', '0-0\n'.repeat(linesOf(folder.read('train.en')).length));
  const { log } = await graphgroup(folder, `train -c small.yml ${flags}`);
  const column = (name) =>
    costLines(log).map((line) => Number(new RegExp(`${name} (\\S+)`).exec(line)[1]));
  return { log, costs: column('Cost'), norms: column('gNorm') };
}

test.for(['', '--guided-alignment train.align', '--type lm-transformer -t train.de -v vocab.yml'])(
  'without dropout, it changes no cost and no gradient: %s',
  async (flags) => {
    const plain = await train(`--transformer-dropout 0 ${flags}`);
    const twice = await train(`--transformer-dropout 0 --r-drop 5 ${flags}`);
    expect(twice.log).toMatch(/No effect from r-drop: without dropout/);
    expect(twice.costs).toHaveLength(6);
    expectClose(twice.costs, plain.costs, 1e-4);
    expectClose(twice.norms, plain.norms, 1e-3);
  },
);

test('a dropout rate that the model has no step for is no dropout', async () => {
  const { log } = await train(
    '--r-drop 5 --transformer-postprocess an --transformer-postprocess-emb n',
  );
  expect(log).toMatch(/No effect from r-drop/);
});

test('with dropout the copies differ, by the same amount for any weight', async () => {
  const runs = [];
  for (const alpha of [1, 2, 4]) runs.push(await train(`--r-drop ${alpha} --after 1u`));
  const [one, two, four] = runs.map(({ costs }) => costs[0]);
  expect(runs[0].log).not.toMatch(/No effect from r-drop/);
  expect(two).toBeGreaterThan(one);
  expect((four - two) / (two - one)).toBeCloseTo(2, 1);
});

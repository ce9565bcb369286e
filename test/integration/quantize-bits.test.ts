import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { Random } from '#dist/common/random.js';
import { readNpz } from '#dist/io/npz.js';
import { plainRounding, quantize } from '#dist/optimizers/quantize.js';
import { costLines, graphgroup } from '../support/cli.js';
import { expectClose } from '../support/compare.js';
import { expectOnGrid } from '../support/grid.js';
import { smallRun } from '../support/small-run.js';

const train = (folder, flags) => graphgroup(folder, `train -c small.yml ${flags}`);

describe('rounding a tensor', () => {
  function rounded(values, grid) {
    const data = Float32Array.from(values);
    quantize(data, data, { levels: 3, isLogarithmic: false, fittingSteps: 0, ...grid });
    return data;
  }

  test('takes the nearest multiple of the largest magnitude over the levels', () =>
    expectClose(rounded([0.2, -0.6, 0.29, -0.31, 0.05], {}), [0.2, -0.6, 0.2, -0.4, 0], 1e-6));

  test('takes the nearest power of two, down to the least', () =>
    expectClose(
      rounded([16, 11.8, -12.1, 0.001, 0], { isLogarithmic: true }),
      [16, 8, -16, 2, 0],
      1e-6,
    ));

  test('fits the scale by least squares', () =>
    expectClose(
      rounded([1, -0.8, 0.6, 0.1], { levels: 1, fittingSteps: 1 }),
      [0.8, -0.8, 0.8, 0],
      1e-6,
    ));

  test('leaves zeros alone', () => expect([...rounded([0, 0], {})]).toEqual([0, 0]));

  test.each([2, 8, 32])('the kernels equal their definitions at %d bits', (bits) => {
    const random = new Random(bits);
    const from = Float32Array.from({ length: 203 }, () => random.uniform() - 0.6);
    const [fast, plain] = [nativeKernels().addon, plainRounding].map((kernels) => {
      const to = new Float32Array(from.length);
      kernels.roundToLevels(from, to, 0.9 * kernels.largestMagnitude(from), 2 ** (bits - 1) - 1);
      return to;
    });
    expectClose(fast, plain, 1e-6);
  });
});

test('takes the gradient at the rounded weights, and adds it to those that keep the rounding error', async () => {
  const folder = smallRun();
  const masterOf = async (model, flags) => {
    await train(
      folder,
      `-m ${model}.npz --after 1u --optimizer sgd --exponential-smoothing 0 ${flags}`,
    );
    return (await readNpz(folder.at(`${model}.npz.optimizer.npz`))).get('master_parameters').data;
  };
  // The rate 0 keeps the initial weights, and saves their rounded form as the model.
  const initial = await masterOf('first', '--quantize-bits 4 -l 0');
  const rounded = (await readNpz(folder.at('first.npz.optimizer.npz'))).get(
    'quantized_parameters',
  ).data;
  const fromRounded = await masterOf('plain', '--pretrained-model first.npz -l 0.1');
  const step = fromRounded.map((value, i) => value - rounded[i]);
  expect(Math.max(...step)).toBeGreaterThan(1e-3);
  const trained = await masterOf('rounded', '--quantize-bits 4 -l 0.1');
  expectClose(
    trained.map((value, i) => value - initial[i]),
    step,
    1e-6,
  );
});

test('resumes exactly, with Muon and smoothing, and validates the rounded model that it saves', async () => {
  const folder = smallRun();
  const flags =
    '--quantize-bits 5 --optimizer muon --sync-sgd --valid-sets test.en test.de --valid-metrics cross-entropy --valid-freq 6u';
  const whole = await train(folder, `${flags} -m whole.npz`);
  await train(folder, `${flags} -m parts.npz --after 3u`);
  const resumed = await train(folder, `${flags} -m parts.npz --shards 3`);
  expect(resumed.log).not.toMatch(/\[warn\].*(model|checkpoint)/);
  expect(costLines(resumed.log)).toEqual(costLines(whole.log).slice(3));
  expect(readFileSync(folder.at('parts.npz')).equals(readFileSync(folder.at('whole.npz')))).toBe(
    true,
  );
  await expectOnGrid(folder.at('whole.npz'), 5);

  const score = 'score -m whole.npz -t test.en test.de --summary --cpu-threads 1';
  const [, validated] = /Up\. 6 : cross-entropy : ([\d.]+)/.exec(whole.log);
  expect(Number((await graphgroup(folder, score)).stdout)).toBeCloseTo(Number(validated), 3);
});

test('fine-tunes a pretrained model asynchronously, with its biases', async () => {
  const folder = smallRun();
  const flags = '--pretrained-model end.npz --quantize-bits 8 --quantize-biases --cpu-threads 2';
  await graphgroup(
    folder,
    `train -t train.en train.de -v vocab.yml vocab.yml --after 4u --exponential-smoothing ${flags}`,
  );
  await expectOnGrid(folder.at('model.npz'), 8, { biases: true });
});

// Validation of custom models by `Trainer` and the command.
import { expect, test } from 'vitest';
import { loadWeights } from '#dist/index.js';
import createModel, { data, validationData } from '../fixtures/models/validated.js';
import { customTrainer, testFile } from '../support/api.js';
import { graphgroup } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { expectNear } from '../support/fit.js';

const EACH_EPOCH = { 'valid-freq': '1e', seed: 1 };

function scoresOf(trainer) {
  const scores = {};
  trainer.on('validation', ({ metric, value }) => (scores[metric] ??= []).push(value));
  return scores;
}

test('the loss and the compiled metrics drive keep-best and early stopping, also across a resume', async () => {
  const folder = scratch();
  const options = {
    ...EACH_EPOCH,
    'keep-best': true,
    'early-stopping': 3,
    'valid-metrics': ['mae', 'loss'],
  };
  const first = customTrainer('models/validated.js', { ...options, after: '60e' }, {}, folder);
  const scores = scoresOf(first.trainer);
  const { reason, best, updates } = await first.trainer.train();
  expect([reason, updates]).toEqual(['early-stopping', best.mae.update + 3]);

  const model = createModel();
  for (const [i, metric] of ['loss', 'mae'].entries()) {
    const value = Math.min(...scores[metric]);
    const update = scores[metric].indexOf(value) + 1;
    expect(best[metric]).toEqual({
      value,
      update,
      epoch: update,
      file: folder.at(`model.npz.best-${metric}.npz`),
    });
    await loadWeights(model, best[metric].file);
    const means = validationData.map(({ xs, ys }) => model.evaluate(xs, ys)[i].arraySync());
    expectNear([value], [(2 * means[0] + means[1]) / 3]);
  }

  const longer = { ...options, 'early-stopping': 5 };
  const reordered = { data, validationData: validationData.toReversed().values() };
  const again = await customTrainer(
    'models/validated.js',
    longer,
    reordered,
    folder,
  ).trainer.train();
  expect([again.updates, again.best.mae]).toEqual([updates + 2, best.mae]);

  const other = { data, validationData: validationData.slice(1) };
  const changed = customTrainer(
    'models/validated.js',
    { ...longer, after: `${updates + 3}e` },
    other,
    folder,
  );
  expect((await changed.trainer.train()).best.mae.update).toBe(updates + 3);
});

test('a config validates on what the module exports', async () => {
  const config = `model-module: ${testFile('fixtures/models/validated.js')}\nafter: 2e\nvalid-freq: 1e\ncpu-threads: 1\n`;
  const { log } = await graphgroup(scratch({ 'config.yml': config }), 'train -c config.yml');
  expect(log).toMatch(/\[valid\] Ep. 2 : Up. 2 : loss : [\d.]+ : new best\n.*Up. 2 : mae : /);
});

test('a hook sets the rate, and a resumed run keeps it', async () => {
  const [folder, rates] = [scratch(), []];
  const halve = ({ rate, setRate }) => (setRate(rate / 2), rate);
  for (const [after, hooks] of [
    ['2e', { halve }],
    ['4e', {}],
  ]) {
    const { trainer } = customTrainer(
      'models/validated.js',
      { ...EACH_EPOCH, after },
      { hooks },
      folder,
    );
    await trainer.on('update', ({ rate }) => rates.push(rate)).train();
  }
  expect(rates).toEqual([0.1, 0.05, 0.025, 0.025]);
});

test.each([
  [
    { 'valid-metrics': ['bleu'] },
    {},
    `"valid-metrics" has bleu, but this model's metrics are loss, mae`,
  ],
  [{}, { data, validationData: [] }, '"validationData" has no batch'],
  [{}, { data, validationData: [{ xs: data[0].xs }] }, /^validationData: Batch 1.*ys must have/],
  [{}, { hooks: { mae: () => 1 } }, 'A hook cannot be named "mae"'],
])('wrong validation %# is refused before training', async (options, extras, message) => {
  const { trainer } = customTrainer('models/validated.js', { after: '1e', ...options }, extras);
  trainer.on('update', () => expect.unreachable());
  await expect(trainer.train()).rejects.toThrow(message);
});

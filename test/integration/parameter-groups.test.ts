import { describe, expect, test } from 'vitest';
import { expectAdamW } from '../support/adamw.js';
import { customTrainer, textTrainer } from '../support/api.js';
import { graphgroup } from '../support/cli.js';
import { largestDifference, tensorsOf } from '../support/compare.js';
import { smallRun } from '../support/small-run.js';

test("on the CPU, groups give PyTorch's AdamW to 1e-6 over 100 steps, across a resume", () =>
  expectAdamW({}));

test('a group has its own optimizer, and may go without bias correction', async () => {
  const groups = [
    { match: 'table', optimizer: 'sgd' },
    { match: 'fixed', optimizer: 'adagrad' },
    { match: 'a/bias', 'bias-correction': false, betas: [0.5, 0.75] },
    { match: 'b/bias', 'bias-correction': false, betas: [0.75, 0.75] },
  ];
  const { trainer, model } = customTrainer('adamw/model.js', {
    'learn-rate': 0.1,
    after: '1u',
    'parameter-groups': groups,
  });
  await trainer.train();
  const tensors = await tensorsOf(model);
  // The first weight of a tensor starts at sin(size) / 4, with the target 1.
  const step = (name) => tensors.get(name).data[0] - Math.sin(tensors.get(name).data.length) / 4;
  expect(step('table')).toBeCloseTo(0.1 * 2 * (1 - Math.sin(90) / 4), 6);
  expect(step('fixed')).toBeCloseTo(0.1, 6);
  expect(step('a/bias')).toBeCloseTo((0.1 * 0.5) / Math.sqrt(0.25), 6);
  expect(step('b/bias')).toBeCloseTo((0.1 * 0.25) / Math.sqrt(0.25), 6);
});

test("a group that is thawed on a resume takes Adam's usual first step", async () => {
  const groups = (frozen) => ({ 'learn-rate': 0.01, 'parameter-groups': [{ match: 'w', frozen }] });
  const { trainer, folder, model } = customTrainer('models/line.js', {
    ...groups(true),
    after: '20u',
  });
  await trainer.train();
  await customTrainer(
    'models/line.js',
    { ...groups(false), after: '21u' },
    {},
    folder,
  ).trainer.train();
  for (const weight of (await tensorsOf(model)).get('w').data)
    expect(Math.abs(weight)).toBeCloseTo(0.01, 6);
});

test("a flag freezes a Transformer's encoder, against weight decay too", async () => {
  const folder = smallRun();
  const flags = 'train -c config.yml --after 2u --optimizer-params 0.9 0.98 1e-9 0.5'.split(' ');
  await graphgroup(folder, [...flags, '--parameter-groups', '[{match: "encoder_*", frozen: yes}]']);
  const [before, after] = [
    await tensorsOf(folder.at('start.npz')),
    await tensorsOf(folder.at('model.npz')),
  ];
  const unchanged = [...after.keys()].filter(
    (name) => largestDifference(before.get(name).data, after.get(name).data) === 0,
  );
  expect(unchanged).toEqual([...after.keys()].filter((name) => name.startsWith('encoder_')));
});

describe('a bad group is refused', () => {
  test.for([
    [{ frozen: true }, /"parameter-groups" must be a list of mappings, each with "match"/],
    [{ match: '*', rate: 1 }, /any of optimizer, learn-rate/],
    [
      { match: 'encodr_*' },
      /"encodr_\*" in "parameter-groups" matches no tensor. Their names are like \w+/,
    ],
    [
      { match: '*', optimizer: 'sgd', betas: [0.5] },
      /"betas" .* needs the optimizer adam, muon or adamax, not sgd/,
    ],
  ])('%j', ([group, cause]) =>
    expect(async () =>
      textTrainer({ 'parameter-groups': [group] }).trainer.train(),
    ).rejects.toThrow(cause),
  );
});

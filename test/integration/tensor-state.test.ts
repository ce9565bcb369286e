import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { describe, expect, test } from 'vitest';
import { defaultsOf, resolveOptions } from '#dist/config/resolve.js';
import { Layout } from '#dist/models/layout.js';
import { plainKernels } from '#dist/optimizers/kernels.js';
import { Optimizer } from '#dist/optimizers/optimizer.js';
import { withFrozen } from '#dist/optimizers/parameter-groups.js';
import { carryOver } from '#dist/training/checkpoint/carry-over.js';
import { withSavedConfig } from '#dist/training/checkpoint/saved-options.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { scratch } from '../support/files.js';

const optionsWith = (given) => ({ ...defaultsOf(trainingOptions), 'clip-norm': 0, ...given });
const groups = (...list) => ({ 'parameter-groups': list });

/** The tensors a and b. `ofA` is what the model itself says of a. */
function layoutOf({ ofA, 'parameter-groups': list = [] }) {
  const specs = [
    { name: 'a', shape: [1], ...ofA },
    { name: 'b', shape: [1] },
  ];
  return new Layout(withFrozen(specs, list));
}

/** Updates at the rate 1, with a gradient of 2 for each tensor that is trained. Returns the last steps. */
function run(given, updates, saved = new Map()) {
  const layout = layoutOf(given);
  const optimizer = new Optimizer(optionsWith(given), layout);
  const weights = new Float32Array(layout.size);
  optimizer.load(saved, weights);
  for (let updatesBefore = 0; updatesBefore < updates; updatesBefore++) {
    const gradient = weights.fill(0).slice();
    for (const { begin, frozen, isState } of layout.slots)
      gradient[begin] = frozen || isState ? 0 : 2;
    const arrays = Object.entries({ weights, gradient, snapshot: weights, ...optimizer.arrays });
    for (const step of optimizer.nextStep(
      { rate: 1, updatesBefore, gradientNorm: 1, labels: 1 },
      0,
    )) {
      const parts = arrays.map(([name, array]) => [name, array.subarray(step.begin, step.end)]);
      plainKernels.applyStep(Object.fromEntries(parts), step);
    }
  }
  return {
    steps: layout.slots.map(({ begin }) => -weights[begin]),
    saved: optimizer.savedArrays(),
  };
}

const near = (...values) => values.map((value) => expect.closeTo(value, 4));
const quick = { match: 'a', betas: [0.5, 0.5] };
const slow = { match: 'b', betas: [0.99, 0.9999] };
const adagrad = { optimizer: 'adagrad' };

// Under a constant gradient, every step of Adam is the rate, and step n of Adagrad is 1 / sqrt(n) of it.
describe.for([
  ['a frozen group is removed', groups({ match: 'a', frozen: true }), {}, [1, 1]],
  ['an embedding is no longer fixed', { ofA: { frozen: true } }, {}, [1, 1]],
  ['an embedding becomes fixed', {}, { ofA: { frozen: true } }, [0, 1]],
  ['a layer becomes trainable', { ofA: { isState: true } }, {}, [1, 1]],
  ['groups change places', groups(quick, slow), groups(slow, quick), [1, 1]],
  ['groups are added', {}, groups(slow, quick), [1, 1]],
  ['groups are removed', groups(quick, slow), {}, [1, 1]],
  ['Adagrad becomes Adam for a tensor', groups({ match: 'a', ...adagrad }), {}, [1, 1]],
  ['SGD becomes Adam for a tensor', groups({ match: 'a', optimizer: 'sgd' }), {}, [1, 1]],
  ['Adam becomes Adagrad for a tensor', {}, groups({ match: 'a', ...adagrad }), [1, 1]],
  ['one tensor keeps Adagrad', adagrad, groups({ match: 'a', ...adagrad }), [1 / 3, 1]],
  ['all take Adagrad, which one had', groups({ match: 'a', ...adagrad }), adagrad, [1 / 3, 1]],
])('when %s, the next steps are right', ([, before, after, expected]) => {
  test('from a checkpoint', () => {
    expect(run(after, 1, run(before, 8).saved).steps).toEqual(near(...expected));
  });

  test("from one of format 1, or of Marian's", () => {
    const { saved } = run(before, 8);
    const ofGroups = (before['parameter-groups'] ?? []).flatMap(
      ({ betas = [0.9, 0.999], frozen, optimizer }) =>
        betas.map((beta) => (frozen || optimizer ? 0 : 1 - beta ** 8)),
    );
    saved.delete('special:tensors.json');
    if (saved.has('adam_mt')) {
      saved.set('adam_denoms', { data: Float64Array.of(1 - 0.9 ** 8, 1 - 0.999 ** 8) });
      if (ofGroups.length > 0) saved.set('group_denoms', { data: Float64Array.from(ofGroups) });
    }
    const path = scratch().at('model.npz');
    writeFileSync(path, '');
    writeFileSync(`${path}.yml`, stringify({ seed: 1, ...before }));
    const layout = layoutOf(after);
    const model = { path, tensors: layout.toArrays(new Float32Array(layout.size)) };
    const { optimizer } = carryOver(
      { model, optimizer: saved },
      { options: optionsWith(after) },
      layout,
    );
    expect(run(after, 1, optimizer).steps).toEqual(near(...expected));
  });
});

test('the saved optimizer-params go with the saved optimizer', () => {
  const model = scratch().at('model.npz');
  writeFileSync(model, '');
  writeFileSync(`${model}.yml`, 'optimizer-params: [0.8, 0.98]');
  const paramsWith = (raw) =>
    resolveOptions(trainingOptions, withSavedConfig({ model, ...raw })).values['optimizer-params'];
  expect(paramsWith({ optimizer: 'adam' })).toEqual([0.8, 0.98]);
  expect(paramsWith(adagrad)).toEqual([]);
  expect(paramsWith({ ...adagrad, 'optimizer-params': [1e-6] })).toEqual([1e-6]);
});

import { existsSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs-core';
import { describe, expect, test } from 'vitest';
import { Translator } from '#dist/index.js';
import { customTrainer, textTrainer } from '../support/api.js';
import { graphgroup } from '../support/cli.js';
import { tensorsOf } from '../support/compare.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const isEmpty = (object) => Object.keys(object).length === 0;

/** A hook that gives these scores in turn, or throws those that are errors. */
const scripted =
  (...scores) =>
  () => {
    const score = scores.shift();
    if (score instanceof Error) throw score;
    return score;
  };
const EACH_UPDATE = { 'valid-freq': '1u', 'learn-rate': 0.1, after: '8u' };

test.for([false, true])(
  'with valid-async %s, a hook sees the weights and translations of the saved model',
  async (isAsync) => {
    const folder = smallRun();
    const source = linesOf(folder.read('test.en')).slice(0, 3);
    const seen = [];
    async function spy({ weights, progress, translate }) {
      const [translations, again] = await Promise.all([
        translate(source),
        translate(source.slice(1)),
      ]);
      seen.push({ progress, translations, again, table: weights.decoder_Wemb.data.slice() });
      // They are its own.
      for (const { data } of Object.values(weights)) data.fill(NaN);
      return progress.updates;
    }
    const options = {
      'valid-freq': '3u',
      'save-freq': '3u',
      'valid-async': isAsync,
      'max-length-factor': 1,
    };
    await textTrainer(options, { hooks: { spy } }, folder).trainer.train();

    expect(seen.map(({ progress }) => progress.updates)).toEqual([3, 6]);
    expect(seen[0].table).toEqual(
      (await tensorsOf(folder.at('model.iter3.npz'))).get('decoder_Wemb').data,
    );
    const translator = await Translator.load({
      config: [folder.at('model.iter3.npz.decoder.yml')],
      'cpu-threads': 1,
    });
    expect(seen[0].translations).toEqual(await translator.translate(source));
    await translator[Symbol.asyncDispose]();
    expect(seen[0].again).toEqual(seen[0].translations.slice(1));
  },
);

test('scores drive keep-best, rate decay and early stopping', async () => {
  const decay = { 'lr-decay': 0.5, 'lr-decay-strategy': 'stalled', 'lr-decay-start': [1] };
  const options = {
    ...EACH_UPDATE,
    ...decay,
    'keep-best': true,
    'early-stopping': 2,
    'save-freq': '1u',
  };
  const hooks = { error: { score: scripted(5, 3, 4, 3), lowerIsBetter: true } };
  const { trainer, folder } = customTrainer('models/line.js', options, { hooks });
  const rates = [];
  trainer.on('update', ({ rate }) => rates.push(rate));
  expect(await trainer.train()).toMatchObject({ updates: 4, metrics: { error: 3 } });
  expect(rates).toEqual([0.1, 0.1, 0.1, 0.05]);
  expect(await tensorsOf(folder.at('model.npz.best-error.npz'))).toEqual(
    await tensorsOf(folder.at('model.iter2.npz')),
  );
});

test('weights that were validated before a resume are not validated again', async () => {
  const hooks = { steady: () => 1 };
  const { trainer, folder } = customTrainer('models/line.js', { after: '4u' }, { hooks });
  await trainer.train();
  const rest = customTrainer('models/line.js', { after: '1e' }, { hooks }, folder);
  expect(await rest.trainer.train()).toMatchObject({
    updates: 4,
    metrics: expect.toSatisfy(isEmpty),
    interrupted: false,
  });
});

test('a hook that throws or gives no number loses nothing', async () => {
  const hooks = { moody: scripted(1, new Error('no luck'), 'high', 2) };
  const { trainer, lines, model } = customTrainer(
    'models/line.js',
    { ...EACH_UPDATE, after: '4u' },
    { hooks },
  );
  expect(await trainer.train()).toMatchObject({
    updates: 4,
    metrics: { moody: 2 },
    interrupted: false,
  });
  expect(lines.filter((line) => line.startsWith('No value'))).toEqual([
    'No value for moody: no luck',
    'No value for moody: it returned high, which is no finite number',
  ]);
  expect(existsSync(model)).toBe(true);
});

test('nor does one whose inputs do not fit the model', async () => {
  const hooks = { clumsy: ({ predict }) => predict(tf.zeros([1, 3])) };
  const { trainer, lines } = customTrainer('models/line.js', { after: '2u' }, { hooks });
  expect(await trainer.train()).toMatchObject({
    updates: 2,
    metrics: expect.toSatisfy(isEmpty),
    interrupted: false,
  });
  expect(lines.at(-2)).toMatch(/^No value for clumsy: matMul: the matrices do not fit/);
});

test('a hook that never ends does not hold up a signal', async () => {
  const stopping = new AbortController();
  const hooks = { endless: () => new Promise(() => stopping.abort()) };
  const { trainer, model } = customTrainer('models/line.js', EACH_UPDATE, { hooks });
  expect(await trainer.train({ signal: stopping.signal })).toMatchObject({
    updates: 1,
    metrics: expect.toSatisfy(isEmpty),
    interrupted: true,
  });
  expect(existsSync(model)).toBe(true);
});

test('with valid-async, training goes on while a hook waits, and keep-best saves what was measured', async () => {
  let release;
  const later = new Promise((resolve) => (release = resolve));
  const hooks = { patient: async ({ progress }) => (await later, -progress.updates) };
  const options = {
    'valid-freq': '10u',
    'save-freq': '10u',
    after: '20u',
    'valid-async': true,
    'keep-best': true,
  };
  const { trainer, folder, lines } = customTrainer('models/line.js', options, { hooks });
  trainer.on('update', ({ update }) => update === 15 && release());
  await trainer.train();
  expect(lines.filter((line) => line.startsWith('[valid]'))).toEqual([
    '[valid] Ep. 3 : Up. 10 : patient : -10 : new best',
    '[valid] Ep. 5 : Up. 20 : patient : -20 : stalled 1 times (last best: -10)',
  ]);
  expect(await tensorsOf(folder.at('model.npz.best-patient.npz'))).toEqual(
    await tensorsOf(folder.at('model.iter10.npz')),
  );
});

test('valid-async gives the built-in metrics the same values', async () => {
  const verdicts = async (isAsync) => {
    const folder = smallRun();
    const sets = {
      'valid-sets': [folder.at('test.en'), folder.at('test.de')],
      'valid-freq': '2u',
      'valid-async': isAsync,
    };
    const { trainer, lines } = textTrainer(sets, {}, folder);
    await trainer.train();
    return lines.filter((line) => line.startsWith('[valid]'));
  };
  const usual = await verdicts(false);
  expect([usual.length, await verdicts(true)]).toEqual([3, usual]);
});

test('a config names a module, and the metric is named after it', async () => {
  const folder = smallRun();
  folder.write(
    'age.mjs',
    'export const lowerIsBetter = true;\nexport default ({ progress }) => progress.updates;\n',
  );
  folder.write('hook.yml', 'valid-hooks: [age.mjs]\nvalid-freq: 2u\nearly-stopping: 1\n');
  const { log } = await graphgroup(folder, 'train -c small.yml hook.yml');
  expect(log.match(/Up. \d : age.*/g)).toEqual([
    'Up. 2 : age : 2 : new best',
    'Up. 4 : age : 4 : stalled 1 times (last best: 2)',
  ]);
});

describe('before training starts', () => {
  test.for([
    [{}, { bleu: () => 1 }, /cannot be named "bleu": another metric is/],
    [{}, { '../up': () => 1 }, /cannot be named "..\/up": use letters/],
    [{}, { lazy: 7 }, /The hook lazy must be a function/],
    [{ 'valid-hooks': ['absent.js'] }, {}, /validation hook .*absent.js does not exist/],
  ])('a bad hook is refused: %#', ([options, hooks, cause]) =>
    expect(textTrainer(options, { hooks }).trainer.train()).rejects.toThrow(cause),
  );
});

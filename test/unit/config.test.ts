import { expect, test } from 'vitest';
import { parseFlags } from '#dist/cli/flags.js';
import { parseDuration } from '#dist/config/duration.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { scratch } from '../support/files.js';

const fromFlags = (...args) =>
  resolveOptions(trainingOptions, parseFlags(args, trainingOptions)).values;

test('flags override configs, and later configs earlier ones', () => {
  const { at } = scratch({
    'a.yml': 'seed: 1\nmini-batch: 2\ndim-emb: 8',
    'b.yml': 'seed: 4\nmini-batch: 5',
  });
  const values = fromFlags('--mini-batch', '6', '-c', at('a.yml'), at('b.yml'));
  expect(values).toMatchObject({ 'dim-emb': 8, seed: 4, 'mini-batch': 6, 'maxi-batch': 100 });
});

test('a config value means what its option needs', () => {
  const text =
    '\uFEFFtransformer-preprocess: n\r\nsync-sgd: yes\r\nlearn-rate: 3e-4  \r\nmodel: 1e3\r\nvocabs: ~\r\nlr-decay-inv-sqrt: 8';
  expect(fromFlags('-c', scratch({ 'a.yml': text }).at('a.yml'))).toMatchObject({
    'transformer-preprocess': 'n',
    'sync-sgd': true,
    'learn-rate': 0.0003,
    model: '1e3',
    vocabs: [],
    'lr-decay-inv-sqrt': ['8'],
  });
});

test("relative-paths takes paths from the config's folder, and leaves those of flags", () => {
  const { at } = scratch({ 'a.yml': 'relative-paths: true\ntrain-sets: [x, /y]\nvocabs: [v, v]' });
  const values = fromFlags('-c', at('a.yml'), '-v', 'w', 'w');
  expect(values).toMatchObject({
    'train-sets': [at('x'), '/y'],
    vocabs: ['w', 'w'],
    model: 'model.npz',
  });
});

test.for([
  [['--sync-sgd'], { 'sync-sgd': true }],
  [
    ['--dim-vocabs=[]', '--cpu-affinity', '[]', '-v', '[]'],
    { 'dim-vocabs': [], 'cpu-affinity': [], vocabs: [] },
  ],
  [['--sync-sgd', 'false', '--no-reload'], { 'sync-sgd': false, 'no-reload': true }],
  [
    ['--exponential-smoothing', '-n', '-b6'],
    { 'exponential-smoothing': 1e-4, normalize: 1, 'beam-size': 6 },
  ],
  [['--word-penalty', '-0.5', '--seed=2', '--seed', '3'], { 'word-penalty': -0.5, seed: 3 }],
  [['--optimizer-params', '0.9', '0.98', '1e-09'], { 'optimizer-params': [0.9, 0.98, 1e-9] }],
  [
    ['--transformer-postprocess-emb', '', '-m', '007'],
    { 'transformer-postprocess-emb': '', model: '007' },
  ],
])('the flags %j', ([args, expected]) => {
  expect(fromFlags(...args)).toMatchObject(expected);
});

test('thousands in `after` are not taken for two lengths', () => {
  expect(() => fromFlags('--after', '10,000u')).toThrow(/"after" must be/);
});

test.for([
  ['400', { amount: 400, unit: 'u' }],
  ['3e', { amount: 3, unit: 'e' }],
  ['1.1Mt', { amount: 1_100_000, unit: 't' }],
  ['1e3u', { amount: 1000, unit: 'u' }],
  ['0.5e', undefined],
  ['-1', undefined],
])('the duration %s', ([text, expected]) => {
  expect(parseDuration(text)).toEqual(expected);
});

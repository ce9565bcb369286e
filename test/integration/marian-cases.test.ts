// Runs recorded from Marian: see marian-cases/README.md.
import { areReal, needGpus } from '../support/gpus.js';
import { copyFileSync, existsSync, readdirSync } from 'node:fs';
import { beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readNpz } from '#dist/io/npz.js';
import { costLines, graphgroup } from '../support/cli.js';
import { expectClose, expectSameLines, expectSameWeights } from '../support/compare.js';
import { linesOf, marianCase, projectFile } from '../support/files.js';
import { needTensorflow } from '../support/tensorflow.js';

const CASES = new URL('../marian-cases/', import.meta.url);
const names = readdirSync(CASES).filter((name) => name !== 'README.md');

async function expectTraining(folder, flags, { from = 0, env } = {}) {
  const { log } = await graphgroup(folder, `train -c config.yml -m model.npz ${flags}`, { env });
  expectSameLines(costLines(log), linesOf(folder.read('train.expected')).slice(from));
  await expectSameWeights(folder.at('model.npz'), folder.at('end.npz'), 1e-3);
  expect(log).not.toMatch(/runs in JavaScript/);
}

async function expectOutput(name, command, expectedFile) {
  const folder = marianCase(name);
  const { vocabs } = parse(folder.read('config.yml'));
  const { stdout, log } = await graphgroup(
    folder,
    `${command} -m start.npz -v ${vocabs.join(' ')}`,
  );
  expectSameLines(linesOf(stdout), linesOf(folder.read(expectedFile)));
  expect(log).not.toMatch(/runs in JavaScript/);
}

// On a CPU the other backends are slow, and these two cases use every kernel.
const FEW = ['postnorm-adam', 'ssru-aligned'];
const runsAll = (backend) => backend === 'native' || areReal || process.env.TEST_LONG;
const runs = ['native', 'cuda', 'tensorflow'].flatMap((backend) =>
  (runsAll(backend) ? names : FEW).map((name) => [name, backend]),
);

describe.for(runs)('%s on %s', ([name, backend]) => {
  if (backend === 'tensorflow') beforeEach(needTensorflow);
  if (backend === 'cuda') beforeEach((context) => needGpus(context));
  const isOnGpu = backend === 'cuda' || (backend === 'tensorflow' && areReal);
  const device = `--backend ${backend} ${isOnGpu ? '--cpu-threads 0 --devices 0' : '--cpu-threads 1'}`;
  const translates = existsSync(new URL(`${name}/test.en`, CASES));

  test('costs and weights', () => expectTraining(marianCase(name), device));

  test('scores', () =>
    expectOutput(
      name,
      `score ${device} -t ${translates ? 'test.en' : ''} test.de`,
      'score.expected',
    ));

  if (!translates) return;

  test('greedy output', () =>
    expectOutput(name, `translate ${device} -i test.en -b 1 --mini-batch 1`, 'greedy.expected'));

  test('n-best output', () =>
    expectOutput(name, `translate ${device} -i test.en -b 4 -n 0.6 --n-best`, 'nbest.expected'));
});

describe('postnorm-adam again', () => {
  test('on three synchronous devices', () =>
    expectTraining(marianCase('postnorm-adam'), '--sync-sgd --cpu-threads 3'));

  test('with each batch cut into three jobs', () =>
    expectTraining(marianCase('postnorm-adam'), '--async-accumulate 3'));

  test('on the portable kernels', () =>
    expectTraining(marianCase('postnorm-adam'), '', {
      env: { GRAPHGROUP_INSTRUCTION_SET: 'portable' },
    }));

  test("from Marian's checkpoint halfway", async () => {
    const folder = marianCase('postnorm-adam');
    for (const suffix of ['', '.optimizer.npz', '.progress.yml']) {
      copyFileSync(folder.at(`half.npz${suffix}`), folder.at(`model.npz${suffix}`));
    }
    await expectTraining(folder, '', { from: 15 });
  });

  test("to a checkpoint halfway that holds what Marian's does", async () => {
    const folder = marianCase('postnorm-adam');
    await graphgroup(folder, 'train -c config.yml --after 15u --shards 3 --backend native');
    const [ours, marians] = await Promise.all(
      ['model', 'half'].map((name) => readNpz(folder.at(`${name}.npz.optimizer.npz`), '')),
    );
    const forms = (arrays) =>
      Object.fromEntries(
        [...arrays].map(([name, { shape, data }]) => [name, [shape, data.constructor]]),
      );
    // Marian passes over an array that it does not know.
    expect(ours.delete('special:tensors.json')).toBe(true);
    expect(forms(ours)).toEqual(forms(marians));
    for (const name of ['adam_mt', 'adam_vt', 'adam_denoms'])
      expectClose(ours.get(name).data, marians.get(name).data, 1e-4, name);

    // Marian needs all of its keys, but for three averages that only throw-on-divergence keeps.
    const [progress, expected] = ['model', 'half'].map((name) =>
      parse(folder.read(`${name}.npz.progress.yml`)),
    );
    for (const [key, value] of Object.entries(expected).filter(
      ([name]) => !name.startsWith('loss-'),
    )) {
      expect(progress, key).toHaveProperty([key]);
      if (typeof value === 'number') expect(progress[key], key).toBeCloseTo(value, 4);
    }
    // It also reads model.npz.yml, and stops at an option that it does not know.
    const known = Object.keys(parse(projectFile('test/fixtures/marian-defaults/train.yml')));
    expect(known).toEqual(expect.arrayContaining(Object.keys(parse(folder.read('model.npz.yml')))));
  });

  test('without the addon, after a warning', async () => {
    const folder = marianCase('postnorm-adam');
    const env = { GRAPHGROUP_INSTRUCTION_SET: 'none' };
    const { log } = await graphgroup(folder, 'train -c config.yml --after 3u', { env });
    expect(log).toMatch(/very slow: .* Install g\+\+/);
    expectSameLines(costLines(log), linesOf(folder.read('train.expected')).slice(0, 3));
  });
});

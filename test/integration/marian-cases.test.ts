// Runs recorded from Marian: see marian-cases/README.md.
import { copyFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readNpz } from '#dist/io/npz.js';
import { costLines, graphgroup } from '../support/cli.js';
import { expectClose, expectSameLines } from '../support/compare.js';
import { linesOf, marianCase, projectFile } from '../support/files.js';
import { expectTraining, names, testCase } from '../support/marian.js';

describe.for(names)('%s on native', (name) => testCase(name, '--backend native --cpu-threads 1'));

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

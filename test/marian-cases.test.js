// Runs recorded from Marian: see marian-cases/README.md.
import { copyFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { costLines, graphgroup } from './support/cli.js';
import { expectSameLines, expectSameWeights } from './support/compare.js';
import { linesOf, marianCase } from './support/files.js';

async function expectTraining(folder, flags, { from = 0, env } = {}) {
  const { log } = await graphgroup(folder, `train -c config.yml -m model.npz ${flags}`, { env });
  expectSameLines(costLines(log), linesOf(folder.read('train.expected')).slice(from));
  await expectSameWeights(folder.at('model.npz'), folder.at('end.npz'), 1e-3);
  expect(log).not.toMatch(/runs in JavaScript/);
}

async function expectOutput(name, command, expectedFile) {
  const folder = marianCase(name);
  const { vocabs } = parse(folder.read('config.yml'));
  const { stdout } = await graphgroup(folder, `${command} -m start.npz -v ${vocabs.join(' ')}`);
  expectSameLines(linesOf(stdout), linesOf(folder.read(expectedFile)));
}

describe.for(['postnorm-adam'])('%s', (name) => {
  test('costs and weights', () => expectTraining(marianCase(name), ''));

  test('scores', () => expectOutput(name, 'score -t test.en test.de', 'score.expected'));

  test('greedy output', () =>
    expectOutput(name, 'translate -i test.en -b 1 --mini-batch 1', 'greedy.expected'));

  test('n-best output', () =>
    expectOutput(name, 'translate -i test.en -b 4 -n 0.6 --n-best', 'nbest.expected'));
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

  test('without the addon, after a warning', async () => {
    const folder = marianCase('postnorm-adam');
    const env = { GRAPHGROUP_INSTRUCTION_SET: 'none' };
    const { log } = await graphgroup(folder, 'train -c config.yml --after 3u', { env });
    expect(log).toMatch(/very slow. Install g\+\+/);
    expectSameLines(costLines(log), linesOf(folder.read('train.expected')).slice(0, 3));
  });
});

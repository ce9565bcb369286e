import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { projectFile, scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

test('a config with all of its options that Marian saved trains, and each idle one is named once', async () => {
  const folder = smallRun();
  folder.write('all.yml', projectFile('test/fixtures/marian-defaults/train.yml'));
  const { log } = await graphgroup(folder, 'train -c all.yml small.yml --dropout-rnn 0.1');
  expect(costLines(log)).toHaveLength(6);
  for (const option of ['no-nccl', 'workspace', 'devices', 'dropout-rnn']) {
    expect(log.match(new RegExp(`No effect from [^:]*\\b${option}[,:]`, 'g')), option).toHaveLength(
      1,
    );
  }
});

test.for([
  ['--type s2s', /"type" must be .* RNNs/],
  ['--quantize-bits 1', /"quantize-bits" must be 0, or a whole number from 2 to 32/],
  ['--transformer-decoder-autoreg rnn', /needs "dec-cell" ssru/],
  ['--quantise-bits 8', /Did you mean "quantize-bits"/],
  ['--interpolate-env-vars -m ${NOT_SET}.npz', /NOT_SET .* is not set/],
])('train %s is refused', ([flags, cause]) =>
  expectRefusal(smallRun(), `train -c small.yml ${flags}`, cause),
);

describe('--dump-config', () => {
  const dump = async (folder, flags, env) =>
    parse((await graphgroup(folder, `train ${flags}`, { env })).stdout);

  test('a preset in a config yields to all configs, and one in a flag overrides them', async () => {
    const folder = scratch({
      'a.yml': 'dim-emb: 8\nseed: 5',
      'b.yml': 'task: transformer-big-prenorm\nenc-depth: 2',
    });
    expect(await dump(folder, '-c a.yml b.yml -l 1 --dump-config expand')).toMatchObject({
      'dim-emb': 8,
      'transformer-heads': 16,
      'enc-depth': 2,
      'learn-rate': 1,
      'transformer-preprocess': 'n',
      seed: 5,
    });
    expect(await dump(folder, '-c a.yml --task transformer-big --dump-config')).toMatchObject({
      'dim-emb': 1024,
    });
  });

  test('minimal has only what was given, with paths filled in', async () => {
    const folder = scratch({
      'a.yml': 'interpolate-env-vars: true\nrelative-paths: true\nvocabs: ["${ROOT}/v", w]',
    });
    const options = await dump(
      folder,
      '-c a.yml -m ${ROOT}/m.npz --no-shuffle --dump-config minimal',
      { ROOT: '/a: b' },
    );
    expect(options).toEqual({
      vocabs: ['/a: b/v', folder.at('w')],
      model: '/a: b/m.npz',
      'no-shuffle': true,
      shuffle: 'none',
    });
  });

  test('a full dump gives itself again', async () => {
    const folder = smallRun();
    const { stdout } = await graphgroup(
      folder,
      'train -c small.yml --task transformer-base --dump-config',
    );
    folder.write('full.yml', stdout);
    expect((await graphgroup(folder, 'train -c full.yml --dump-config')).stdout).toBe(stdout);
  });
});

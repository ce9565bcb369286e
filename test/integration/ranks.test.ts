// What a rank does by itself. platform/mpi.test.ts has runs of several.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defaultsOf } from '#dist/config/resolve.js';
import { affinityOf } from '#dist/training/graph-group/settings.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { briefOf, differenceOf } from '#dist/training/ranks/agreement.js';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

test.for([
  { OMPI_COMM_WORLD_RANK: '0', OMPI_COMM_WORLD_SIZE: '4' },
  { PMIX_RANK: '3', SLURM_STEP_NUM_TASKS: '4' },
])('launched with %o but without the addon, it says what to install', async (launch) => {
  const folder = smallRun();
  const cause =
    /Cannot train on 4 ranks: the MPI addon is not built\. Install Open MPI .*setup-mpi\.js/;
  await expectRefusal(folder, 'train -c small.yml', cause, {
    env: { ...launch, GRAPHGROUP_MPI_DIR: folder.path },
  });
  expect(existsSync(folder.at('model.npz'))).toBe(false);
});

test('a rank that cannot read its config says which it is', async () => {
  const env = { PMI_RANK: '2', PMI_SIZE: '4' };
  await expectRefusal(scratch(), 'train -c small.yml', /Rank 2 on \S+: .*small\.yml/, { env });
});

test('ranks that share cores pin their devices to different ones', () => {
  const parts = (wanted, ranksOnCores, allowed) =>
    Array.from({ length: ranksOnCores }, (_, turn) =>
      affinityOf(wanted, { ranksOnCores, turn }, allowed).join(' '),
    );
  expect(parts(['auto'], 2, [2, 3, 4, 5, 6])).toEqual(['2 3', '4 5 6']);
  expect(parts(['auto'], 3, [0, 1])).toEqual(['0', '0', '1']);
  expect(parts(['auto'], 1, [0, 1])).toEqual(['0 1']);
  expect(parts(['1'], 2, [0, 1])).toEqual(['1', '1']);
  expect(parts([], 2, [0, 1])).toEqual(['', '']);
});

test('a lone rank needs no addon', async () => {
  const folder = smallRun();
  const env = {
    OMPI_COMM_WORLD_RANK: '0',
    OMPI_COMM_WORLD_SIZE: '1',
    GRAPHGROUP_MPI_DIR: folder.path,
  };
  expect(costLines((await graphgroup(folder, 'train -c small.yml', { env })).log)).toHaveLength(6);
});

test('ranks may differ in their machines and folders, and in nothing else', async () => {
  const [first, second, third] = ['a b\n', 'a b\n', 'a c\n'].map((text) => scratch({ text }));
  const brief = (folder, options) =>
    briefOf({ ...defaultsOf(trainingOptions), 'train-sets': [folder.at('text')], ...options });
  const leader = await brief(first);
  const difference = async (...other) => differenceOf(await brief(...other), leader);
  expect(
    await difference(second, { 'cpu-threads': 9, devices: ['1'], tempdir: 'x' }),
  ).toBeUndefined();
  expect(await difference(scratch())).toBeUndefined();
  expect(await difference(third)).toBe(`its ${third.at('text')} has other contents`);
  expect(await difference(first, { 'learn-rate': 0.5 })).toBe(
    'its "learn-rate" is 0.5, not 0.0001',
  );
  expect(await difference(first, { model: 'x/other.npz' })).toBe(
    'its "model" is ["other.npz"], not ["model.npz"]',
  );
  expect(differenceOf({ ...leader, version: '9.0.0' }, leader)).toMatch(
    /^it has graphgroup 9\.0\.0, not \d/,
  );
});

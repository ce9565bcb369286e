// Training on several MPI ranks.
import { gpus, needGpus } from '../support/gpus.js';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeEach, describe, expect, test } from 'vitest';
import { readNpz } from '#dist/io/npz.js';
import { costLines, graphgroup } from '../support/cli.js';
import { expectSameLines, expectSameWeights } from '../support/compare.js';
import { linesOf, scratch } from '../support/files.js';
import {
  errorsIn,
  needMpi,
  onRanks,
  startRanks,
  TALLY_MODEL,
  untilLogged,
} from '../support/ranks.js';
import { smallRun } from '../support/small-run.js';

const TALLY = 'train -c tally.yml';

function tallyRun() {
  return scratch({
    'tally.yml': `model-module: ${JSON.stringify(TALLY_MODEL)}
optimizer: sgd
learn-rate: 1
normalize-gradient: false
cpu-threads: 1
disp-freq: 1u
after: 1e
`,
  });
}

const faults = (settings) => ({ TALLY: JSON.stringify(settings) });

async function expectEachTrained(folder, times) {
  const { data } = (await readNpz(folder.at('model.npz'))).get('tally');
  expect([...data]).toEqual(Array(240).fill(-times));
}

const pidOf = (folder, rank) => Number(folder.read(`pid-${rank}`));

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe('under mpirun', () => {
  beforeEach(needMpi);

  test('synchronous ranks match one process, and a checkpoint goes on with any number of ranks', async () => {
    const train = 'train -c small.yml --sync-sgd --valid-sets test.en test.de --valid-freq 2u';
    const [alone, shared] = [smallRun(), smallRun()];
    const { log } = await graphgroup(alone, `${train} --cpu-threads 3`);

    // Three devices each time, so that the slices and their dropout are the same.
    const uneven = [1, 2].map(
      (threads) => `${train} --after 2u --log log --cpu-threads ${threads}`,
    );
    expect((await startRanks(shared, uneven).ended).status).toBe(0);
    await onRanks(3, shared, `${train} --after 4u --log log`);
    await graphgroup(shared, `${train} --log log --cpu-threads 3`);

    const validations = (text) => text.match(/\[valid\].*/g);
    expectSameLines(costLines(shared.read('log')), costLines(log));
    expectSameLines(validations(shared.read('log')), validations(log));
    expect(shared.read('log').match(/Saving model/g)).toHaveLength(3);
    await expectSameWeights(shared.at('model.npz'), alone.at('model.npz'), 1e-4);
  });

  test('so do they under Muon, whose matrices each stay on one rank', async () => {
    const train = 'train -c small.yml --sync-sgd --optimizer muon --lr-cooldown 0.5';
    const [alone, shared] = [smallRun(), smallRun()];
    await graphgroup(alone, `${train} --cpu-threads 2`);
    await onRanks(2, shared, train);
    await expectSameWeights(shared.at('model.npz'), alone.at('model.npz'), 1e-4);
  });

  test.for(['', '--optimizer-offload'])('so do ranks on GPUs %s', async (home, context) => {
    needGpus(context, 1);
    const train = `train -c small.yml --sync-sgd --mini-batch 8 --after 3u --valid-sets test.en test.de`;
    const [onCpu, onGpus] = [smallRun(), smallRun()];
    const commands = [0, 1].map(
      (rank) => `${train} ${home} --cpu-threads 0 --devices ${rank % gpus.length}`,
    );
    const { status, log } = await startRanks(onGpus, commands).ended;
    expect(status, log).toBe(0);
    const expected = await graphgroup(onCpu, `${train} --cpu-threads 2`);
    expectSameLines(log.match(/\[valid\].*/g), expected.log.match(/\[valid\].*/g));
    await expectSameWeights(onGpus.at('model.npz'), onCpu.at('model.npz'), 1e-4);
  });

  test.for([
    ['constrained', 2],
    ['loneConstrained', 3],
  ])('the constraints of %s hold on %d ranks as in one process', async ([variant, ranks]) => {
    const variants = new URL('../fixtures/models/variants.js', import.meta.url);
    const module = `import * as tf from '${import.meta.resolve('@tensorflow/tfjs-core')}';
export { ${variant} as default } from '${variants}';
export const data = () => [{ xs: tf.tensor([-1, 0, 1, 2, 3, 4]), ys: tf.tensor([-1, 1, 3, 5, 2, 0]) }];`;
    const train =
      'train --model-module model.mjs --sync-sgd --seed 1 --after 6u --exponential-smoothing 0.1';
    const alone = scratch({ 'model.mjs': module });
    const shared = scratch({ 'model.mjs': module });
    await graphgroup(alone, `${train} --cpu-threads ${ranks}`);
    await onRanks(ranks, shared, `${train} --cpu-threads 1`);
    await expectSameWeights(shared.at('model.npz'), alone.at('model.npz'), 1e-6);
  });

  test("tfjs's optimizers resume on two ranks as in one process", { tags: ['long'] }, async () => {
    const fixture = new URL('../fixtures/models/optimized.js', import.meta.url);
    const files = {
      'model.mjs': `import { batch, modelWith } from '${fixture}';
export default () => modelWith('centered-rmsprop');
export const data = () => [batch()];`,
      'groups.yml': `parameter-groups:
  - { match: dense_1/bias, optimizer: nesterov }
  - { match: dense_3/bias, optimizer: adadelta }
  - { match: dense_3/kernel, optimizer: adamax, rate-decay: 0.2 }`,
    };
    const train = 'train -c groups.yml --model-module model.mjs --sync-sgd --seed 1';
    const [alone, shared] = [scratch(files), scratch(files)];
    await graphgroup(alone, `${train} --cpu-threads 2 --after 6u`);
    for (const after of ['3u', '6u'])
      await onRanks(2, shared, `${train} --cpu-threads 1 --after ${after}`);
    await expectSameWeights(shared.at('model.npz'), alone.at('model.npz'), 1e-6);
  });

  test('a slow rank takes fewer jobs, and each example is trained once', async () => {
    const folder = tallyRun();
    const { log } = await onRanks(2, folder, TALLY, faults({ milliseconds: [0, 200] }));
    expect(log).toContain('Devices: 2, asynchronous, 3 jobs an update');
    await expectEachTrained(folder, 1);
    expect(folder.read('jobs-0').length).toBeGreaterThan(2 * folder.read('jobs-1').length);
  });

  test.for(['--sync-sgd false', '--sync-sgd'])(
    "with %s, another rank's worker is replaced",
    async (mode) => {
      const folder = tallyRun();
      const { log } = await onRanks(
        2,
        folder,
        `${TALLY} ${mode}`,
        faults({ exitAtJob: 5, once: true, milliseconds: [10, 10] }),
      );
      expect(log).toMatch(
        /\[warn\] Rank 1 on \S+: Device worker 0 failed: .*code: 3\. A new worker takes over/,
      );
      await expectEachTrained(folder, 1);
    },
  );

  test('when its workers keep failing, the leader saves and names the rank', async () => {
    const folder = tallyRun();
    const { status, log } = await startRanks(
      folder,
      Array(2).fill(`${TALLY} --sync-sgd`),
      faults({ exitAtJob: 3 }),
    ).ended;
    expect(errorsIn(log)).toEqual([
      expect.stringMatching(/^Rank 1 on \S+: Workers have failed 3 times/),
    ]);
    expect([status, log]).toEqual([1, expect.stringContaining('Saving model')]);
    await graphgroup(folder, TALLY);
    await expectEachTrained(folder, 1);
  });

  test('a model that one rank cannot make ends all', async () => {
    const { status, log } = await startRanks(
      tallyRun(),
      [TALLY, TALLY],
      faults({ failsToStart: true }),
    ).ended;
    expect([status, errorsIn(log)]).toEqual([
      1,
      [expect.stringMatching(/^Rank 1 on .*no such model/)],
    ]);
  });

  describe.for([
    ['SIGKILL', 0, 137, /Saving model/],
    ['SIGKILL', 1, 137, /Saving model/],
    [
      'SIGTERM',
      1,
      143,
      /Rank 1 on \S+ has been told to stop[^]*Training interrupted.*\n.*Saving model/,
    ],
    ['SIGSTOP', 1, 1, /Error: Rank 1 on \S+ has not answered within worker-timeout, 6 s/],
    [
      'SIGSTOP',
      0,
      1,
      /Error: Rank 1 on \S+: Rank 0 has given no sign of life within worker-timeout, 6 s/,
    ],
  ])('after %s to rank %i', ([signal, rank, status, said]) => {
    const tags = rank === 0 || signal === 'SIGSTOP' ? ['long'] : [];
    test('all exit, and a restart resumes', { tags }, async () => {
      const folder = tallyRun();
      const endless = `${TALLY} --after 0e --save-freq 10u --overwrite --worker-timeout ${signal === 'SIGSTOP' ? 6 : 600}`;
      const run = startRanks(folder, [endless, endless], faults({ milliseconds: [20, 20] }));
      await untilLogged(run, /Up\. 12 /);
      const pids = [0, 1].map((each) => pidOf(folder, each));
      process.kill(pids[rank], signal);
      expect(await run.ended).toMatchObject({ status, log: expect.stringMatching(said) });
      await expect.poll(() => pids.filter(isRunning), { timeout: 20_000 }).toEqual([]);

      const { log } = await onRanks(2, folder, `${TALLY} --after 4e`);
      expect(Number(/Up\. (\d+)/.exec(costLines(log)[0])[1])).toBeGreaterThan(10);
      await expectEachTrained(folder, 4);
    });
  });

  test('a leader whose main thread is busy is waited for', { tags: 'long' }, async () => {
    const folder = tallyRun();
    folder.write(
      'slow.mjs',
      `export default function slow() {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10_000);
        return 7;
      }`,
    );
    const { log } = await onRanks(2, folder, `${TALLY} --valid-hooks slow.mjs --worker-timeout 4`);
    expect(log).toMatch(/slow : 7/);
  });

  test('ranks whose corpora differ are refused before anything is written', async () => {
    const [ours, theirs] = [smallRun(), smallRun()];
    theirs.write('train.de', theirs.read('train.de').replace('e', 'a'));
    const args = 'train -c small.yml';
    const { status, log } = await startRanks(ours, [args, { args, folder: theirs }]).ended;
    expect(errorsIn(log)).toEqual([
      expect.stringMatching(/^Rank 1 on \S+ differs from rank 0: its train.de has other contents$/),
    ]);
    expect([status, existsSync(ours.at('model.npz'))]).toEqual([1, false]);
  });

  test('a program trains again and again, and only the leader has events and hooks', async () => {
    const script = fileURLToPath(new URL('../fixtures/ranks-program.js', import.meta.url));
    const { stdout } = await onRanks(2, tallyRun(), { script, args: '' });
    const results = [
      expect.objectContaining({ updates: 30, metrics: { total: -240 }, reason: 'after' }),
      expect.stringMatching(/differs from rank 0: its "seed" is 1, not 0$/),
      expect.objectContaining({ updates: 60, metrics: { total: -480 }, reason: 'after' }),
    ];
    expect(
      linesOf(stdout)
        .map((line) => JSON.parse(line))
        .toSorted((a, b) => b.updates - a.updates),
    ).toEqual([
      { results, updates: 60, hooks: [Array(4).fill(-240), Array(4).fill(-480)] },
      { results, updates: 0, hooks: [] },
    ]);
  });
});

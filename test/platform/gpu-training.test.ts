import { gpus, needEmulation, needGpus } from '../support/gpus.js';
import { beforeEach, describe, expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { expectAdamW } from '../support/adamw.js';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { expectSameLines, expectSameWeights } from '../support/compare.js';
import { linesOf, marianCase, scratch } from '../support/files.js';
import { trainLedger } from '../support/ledger.js';
import { ROWS } from '../fixtures/ledger-model.js';
import { expectMuon } from '../support/muon.js';
import { smallRun } from '../support/small-run.js';

const TRAIN = 'train -c small.yml --cpu-threads 0 --mini-batch 8';
const HOMES = [
  ['on the GPUs', {}],
  ['offloaded', { 'optimizer-offload': true }],
];

beforeEach((context) => needGpus(context));

async function train(flags, env) {
  const folder = smallRun();
  const { log } = await graphgroup(folder, `${TRAIN} ${flags}`, { env });
  return { folder, log, model: folder.at('model.npz') };
}

/** The same, with a count of each kind of call that the emulation got. */
async function traced(flags, env) {
  const run = await train(flags, { EMULATED_CUDA_TRACE: 'trace', ...env });
  const calls = linesOf(run.folder.read('trace'));
  return { ...run, count: (kind) => calls.filter((call) => call.startsWith(kind)).length };
}

describe.for(HOMES)('with the shards %s', ([, home]) => {
  // More workers than GPUs, so that each GPU has several streams.
  const onGpus = (devices) => ({
    backend: 'cuda',
    gpus: range(devices).map((i) => gpus[i % gpus.length]),
  });

  test.for([
    ['asynchronous', 4, {}],
    ['asynchronous', 1, { 'async-accumulate': 3 }],
    ['synchronous', 3, { 'sync-sgd': true }],
  ])(
    '%s training on %i loses no push, and fetches only whole shards',
    async ([, devices, mode]) => {
      const options = { ...home, ...mode, 'exponential-smoothing': 0.5 };
      const [hardware, faults] = [onGpus(devices), { nanAt: [21], levels: 5000 }];
      const { group, trained, level, state } = await trainLedger({
        devices,
        batches: 30,
        size: 6,
        options,
        faults,
        hardware,
      });
      // One update is not finite, and takes six examples with it.
      expect(trained.toSorted()).toEqual([
        ...Array(ROWS * 174).fill(-1),
        ...Array(ROWS * 6).fill(0),
      ]);
      expect(new Set(level)).toEqual(new Set([-174]));
      expect(await group.evaluate([0, 1, 2, 3])).toEqual(Array(4).fill(state.smoothed[0]));
    },
  );

  test('a worker that dies is replaced, and nothing is lost or counted twice', async () => {
    const { trained, level } = await trainLedger({
      devices: 2,
      batches: 30,
      size: 6,
      options: home,
      faults: { exitAt: 50, marker: scratch().at('happened') },
      hardware: onGpus(2),
    });
    expect(trained).toEqual(Array(ROWS * 180).fill(-1));
    expect(new Set(level)).toEqual(new Set([-180]));
  });
});

test("on a GPU, groups give PyTorch's AdamW to 1e-6 over 100 steps, across a resume", () =>
  expectAdamW({ 'cpu-threads': 0, backend: 'cuda' }));

test("on a GPU, Muon gives PyTorch's weights to 1e-4 over 20 updates, across a resume", () =>
  expectMuon({ 'cpu-threads': 0, backend: 'cuda', shards: 3 }));

test.for([1, 2])(
  'with sync-sgd on %i GPUs, offloaded shards, device shards and the CPU give the same weights',
  async (count, context) => {
    needGpus(context, count);
    const flags =
      '--sync-sgd --after 12u --lr-decay 0.5 --lr-decay-strategy batches --lr-decay-start 8 --lr-decay-reset-optimizer';
    const devices = `${flags} --devices ${range(count).join(' ')}`;
    const onDevices = await train(devices);
    expect(onDevices.log).toMatch(/Backend: cuda/);
    for (const other of [`${devices} --optimizer-offload`, `${flags} --cpu-threads ${count}`]) {
      const { log, model } = await train(other);
      expectSameLines(costLines(log), costLines(onDevices.log));
      await expectSameWeights(model, onDevices.model, 1e-4);
    }
  },
);

test.for(['float32', 'bfloat16'])('a run with %s moments resumes to the bit', async (moments) => {
  const flags = `--devices all --sync-sgd --adam-moments ${moments}`;
  const [whole, { folder, model }] = [await train(flags), await train(`${flags} --after 3u`)];
  await graphgroup(folder, `${TRAIN} ${flags} --shards 5 --clip-norm 1`);
  await expectSameWeights(model, whole.model, 0);
});

test('validation gives what the CPU gives', async () => {
  const flags = '--valid-sets test.en test.de --valid-metrics ce-mean-words chrf --valid-freq 3u';
  const verdicts = async (more) => (await train(`${flags} ${more}`)).log.match(/\[valid\].*/g);
  expectSameLines(await verdicts('--backend cuda'), await verdicts('--cpu-threads 1'));
});

test('an ensemble translates as on the CPU', async () => {
  const { folder } = await train('--cpu-threads 1');
  const command =
    'translate -m model.npz model.npz -v vocab.yml vocab.yml -i test.en -b 2 --n-best --max-length-factor 1';
  const [onGpus, onCpu] = [
    await graphgroup(folder, `${command} -d all`),
    await graphgroup(folder, command),
  ];
  expectSameLines(linesOf(onGpus.stdout), linesOf(onCpu.stdout));
  expect(onGpus.log).not.toMatch(/runs in JavaScript/);
});

test('doctor runs a product on each GPU', async () => {
  const { stdout } = await graphgroup(smallRun(), 'doctor', {
    env: { GRAPHGROUP_TENSORFLOW_DIR: '/absent' },
  });
  expect(stdout.match(/cuda on GPU \d+ +works/g)).toHaveLength(gpus.length);
});

describe('by the calls that CUDA gets', () => {
  beforeEach(needEmulation);

  test('an update waits only for its end, its cost and its norm, and all memory is freed at the end', async () => {
    const [short, long] = [await traced('-d 0 --after 2u'), await traced('-d 0 --after 5u')];
    expect(long.count('wait') - short.count('wait')).toBe(3 * 3);
    expect(long.count('pageable')).toBe(0);
    expect(long.count('free')).toBe(long.count('allocate'));
  });

  test('guided alignment adds no wait', async () => {
    const waits = async (updates) => {
      const folder = marianCase('ssru-aligned');
      const env = { EMULATED_CUDA_TRACE: 'trace' };
      await graphgroup(folder, `train -c config.yml --cpu-threads 0 -d 0 --after ${updates}u`, {
        env,
      });
      return folder.read('trace').match(/^wait/gm).length;
    };
    expect((await waits(3)) - (await waits(2))).toBe(3);
  });

  test('two GPUs copy to and from each other once a job', async () => {
    const { count } = await traced('-d 0 1 --sync-sgd');
    // One more fetches the weights to test them before the save, and four carry the pattern at the start.
    expect(count('peer')).toBe(6 * 2 * 2 + 1 + 4);
  });

  test.for([
    ['', 'tf32'],
    ['--fp16', 'bfloat16'],
    ['--precision float16 float32', 'bfloat16'],
  ])('with "%s", all products are %s, and the costs stay near', async ([flags, type]) => {
    const { count, log } = await traced(`-d 0 ${flags}`, { NVIDIA_TF32_OVERRIDE: undefined });
    // The check at the start takes one step of Muon, whose 15 products are TF32 at any precision.
    const others = type === 'tf32' ? 0 : 15;
    expect([count('gemm') > 15, count(`gemm ${type}`)]).toEqual([true, count('gemm') - others]);
    const lastCost = (text) => Number(/Cost (\S+)/.exec(costLines(text).at(-1))[1]);
    expect(lastCost(log) / lastCost((await train('--cpu-threads 1')).log)).toBeCloseTo(1, 2);
  });

  test('a lone GPU goes on while the host updates offloaded shards', async () => {
    const { log } = await train('-d 0 --optimizer-offload');
    expect(log).toMatch(/2 jobs an update, look-ahead 0.9/);
    expect(log).toMatch(/Stale .* \(max [1-4]\)/);
  });
});

describe('on a GPU with little memory', () => {
  beforeEach(needEmulation);
  const small = { env: { EMULATED_GPU_MEGABYTES: '3' } };

  test.for([
    ['--dim-emb 128', /while loading the model. Add --optimizer-offload/],
    ['--mini-batch 300', /while training. Lower mini-batch, and raise optimizer-delay/],
    ['--mini-batch-words 5000 --maxi-batch 100', /while training. Lower mini-batch-words, /],
    [
      '--after 1u --valid-sets train.en train.de --valid-mini-batch 500',
      /while validating. Lower valid-mini-batch/,
    ],
  ])('train %s names the option to lower', ([flags, cause]) =>
    expectRefusal(smallRun(), `${TRAIN} -d 0 ${flags}`, cause, small),
  );

  test('and so does score', async () => {
    const { folder } = await train('--cpu-threads 1');
    const command =
      'score -m model.npz -v vocab.yml vocab.yml -t train.en train.de -d 0 --mini-batch 500';
    await expectRefusal(folder, command, /while running the model. Lower mini-batch/, small);
  });

  test('mini-batch-fit takes what is free', async () => {
    const { log } = await train('-d 0 --mini-batch-fit --maxi-batch 100 --after 4u', small.env);
    expect(log).toMatch(/The workspace is 2 MB, not 2048/);
    expect(costLines(log)).toHaveLength(4);
  });
});

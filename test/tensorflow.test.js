import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { costLines, expectRefusal, graphgroup, start } from './support/cli.js';
import { smallRun } from './support/small-run.js';
import { needTensorflow } from './support/tensorflow.js';

const TRAIN = 'train -c small.yml --backend tensorflow';

test(
  'two worker processes train the demo asynchronously',
  { timeout: 400_000 },
  async (context) => {
    needTensorflow(context);
    const demo = fileURLToPath(new URL('../dist/demo/demo.js', import.meta.url));
    const flags = '--backend tensorflow --after 450u --valid-freq 999u'.split(' ');
    const { stderr } = await promisify(execFile)(process.execPath, [demo, ...flags]);
    expect(stderr).toMatch(/Backend: tensorflow[^]*Devices: 2, asynchronous/);
    expect(Number(/bleu : (\S+)/.exec(stderr)[1])).toBeGreaterThanOrEqual(90);
  },
);

test('dropout is drawn from the seed', async (context) => {
  needTensorflow(context);
  const costs = async (flags) =>
    costLines((await graphgroup(smallRun(), `${TRAIN} --after 2u ${flags}`)).log);
  const dropped = await costs('');
  expect(await costs('')).toEqual(dropped);
  expect(await costs('--transformer-dropout 0')).not.toEqual(dropped);
});

describe('when a process is killed', () => {
  const sharedFilesOf = (pid) =>
    readFileSync(`/proc/${pid}/maps`, 'utf8').match(/\S*graphgroup \(deleted\)$/gm);
  const isAlive = (pid) =>
    existsSync(`/proc/${pid}`) && !/State:\s+Z/.test(readFileSync(`/proc/${pid}/status`, 'utf8'));

  async function training(context) {
    needTensorflow(context);
    const parent = start(smallRun(), `${TRAIN} --cpu-threads 2 --after 0`);
    const run = { parent, log: '', closed: once(parent, 'close') };
    parent.stderr.on('data', (data) => (run.log += data));
    await expect.poll(() => run.log, { timeout: 90_000 }).toMatch(/Up. 3 /);
    const isChild = (pid) =>
      existsSync(`/proc/${pid}`) &&
      readFileSync(`/proc/${pid}/status`, 'utf8').includes(`PPid:\t${parent.pid}\n`);
    run.workers = readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
      .filter(isChild)
      .map(Number);
    // Memory without a name lives only as long as the processes that map it.
    expect(run.workers.map(sharedFilesOf)).toEqual([
      ['/memfd:graphgroup (deleted)'],
      ['/memfd:graphgroup (deleted)'],
    ]);
    return run;
  }

  test('a worker ends the run with the cause, and leaves no process that holds memory', async (context) => {
    const run = await training(context);
    process.kill(run.workers[0], 'SIGKILL');
    expect(await run.closed).toEqual([1, null]);
    expect(run.log).toMatch(
      /Error: Device worker \d failed: Its TensorFlow process failed: it ended with SIGKILL/,
    );
    await expect.poll(() => run.workers.filter(isAlive), { timeout: 30_000 }).toEqual([]);
  });

  test('the trainer takes its workers with it', async (context) => {
    const run = await training(context);
    run.parent.kill('SIGKILL');
    await expect.poll(() => run.workers.filter(isAlive), { timeout: 30_000 }).toEqual([]);
  });
});

/** A folder, and an environment whose nvidia-smi lists these lines. */
function withGpus(...lines) {
  const folder = smallRun();
  folder.write('nvidia-smi', `#!/bin/sh\n${lines.map((line) => `echo "${line}"\n`).join('')}`);
  chmodSync(folder.at('nvidia-smi'), 0o755);
  return [folder, { PATH: `${folder.path}:${process.env.PATH}` }];
}

const TWO = ['0, GPU-aa, 40960, First', '1, GPU-bb, 81920, Second'];
const ON_GPU = 'train -c small.yml --cpu-threads 0 --devices';

describe('asking for a GPU never runs on the CPU', () => {
  test.for([
    [[], '0', {}, /asks for GPU 0, but nvidia-smi finds none/],
    [TWO, '0 2', {}, /asks for GPU 0 2, but nvidia-smi finds 2/],
    [TWO, '1', { CUDA_VISIBLE_DEVICES: '1' }, /asks for GPU 1, but nvidia-smi finds 1/],
    [TWO, '1 1', {}, /names a GPU twice/],
    [TWO, '0 --backend native', {}, /native backend cannot use "devices"/],
    [TWO, 'all', { GRAPHGROUP_TENSORFLOW_DIR: '/absent' }, /not installed. .*setup-tensorflow/],
  ])('with %j, --devices %s is refused', ([gpus, devices, more, cause]) => {
    const [folder, env] = withGpus(...gpus);
    return expectRefusal(folder, `${ON_GPU} ${devices}`, cause, { env: { ...env, ...more } });
  });

  test('nor when TensorFlow cannot use the one that is listed', async (context) => {
    needTensorflow(context);
    const [folder, env] = withGpus(...TWO);
    await expectRefusal(folder, `${ON_GPU} 1`, /TensorFlow cannot use the GPU/, { env });
  });
});

describe('doctor', () => {
  test('lists the GPUs, and says how to get a missing backend', async () => {
    const [folder, env] = withGpus(...TWO);
    const { stdout } = await graphgroup(folder, 'doctor', {
      env: { ...env, GRAPHGROUP_TENSORFLOW_DIR: '/absent' },
    });
    expect(stdout).toMatch(/GPU 1 +Second, 81,920 MB/);
    expect(stdout).toMatch(/native +works \(\w+\)/);
    expect(stdout).toMatch(/tensorflow +tfjs-node-gpu is not installed. .*setup-tensorflow.js/);
  });

  test('starts TensorFlow on each device', async (context) => {
    needTensorflow(context);
    const [folder, env] = withGpus(TWO[0]);
    const { stdout } = await graphgroup(folder, 'doctor', { env });
    expect(stdout).toMatch(/tensorflow +works\n +tensorflow on GPU 0 +.*cannot use the GPU/);
  });
});

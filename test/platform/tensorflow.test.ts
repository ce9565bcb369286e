import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ProcessReplica } from '#dist/replicas/process-replica.js';
import { ledgerParameters } from '../fixtures/ledger-model.js';
import { costLines, graphgroup, running } from '../support/cli.js';
import { smallRun } from '../support/small-run.js';
import { needTensorflow } from '../support/tensorflow.js';

const TRAIN = 'train -c small.yml --backend tensorflow';

test('two worker processes train the demo asynchronously', { tags: 'long' }, async (context) => {
  needTensorflow(context);
  const demo = fileURLToPath(new URL('../../dist/demo/demo.js', import.meta.url));
  const flags = '--backend tensorflow --after 450u --valid-freq 999u'.split(' ');
  const { stderr } = await promisify(execFile)(process.execPath, [demo, ...flags]);
  expect(stderr).toMatch(/Backend: tensorflow[^]*Devices: 2, asynchronous/);
  expect(stderr).not.toMatch(/Warning/);
  expect(Number(/bleu : (\S+)/.exec(stderr)[1])).toBeGreaterThanOrEqual(90);
});

test('dropout is drawn from the seed', async (context) => {
  needTensorflow(context);
  const costs = async (flags) =>
    costLines((await graphgroup(smallRun(), `${TRAIN} --after 2u ${flags}`)).log);
  const dropped = await costs('');
  expect(await costs('')).toEqual(dropped);
  expect(await costs('--transformer-dropout 0')).not.toEqual(dropped);
});

test('a process is replaced before its tensors are too many, and the next gives the same', async (context) => {
  needTensorflow(context);
  const options = { examples: 2, shards: 1 };
  const module = new URL('../fixtures/ledger-model.js', import.meta.url).href;
  const model = { module, options, parameters: ledgerParameters(options) };
  const replica = await ProcessReplica.create(model, undefined, 2);
  onTestFinished(() => replica.close());
  replica.weights.fill(7);
  replica.weightsChanged();
  const seen = [];
  for (let i = 0; i < 3; i++) seen.push([await replica.answer(), replica.process.child.pid]);
  const [[, first], , [, second]] = seen;
  expect(seen).toEqual([
    [7, first],
    [7, first],
    [7, second],
  ]);
  expect(existsSync(`/proc/${first}`)).toBe(false);
});

describe('when a process is killed', () => {
  const sharedFilesOf = (pid) =>
    readFileSync(`/proc/${pid}/maps`, 'utf8').match(/\S*graphgroup \(deleted\)$/gm);
  function statusOf(pid) {
    try {
      return readFileSync(`/proc/${pid}/status`, 'utf8');
    } catch {
      return '';
    }
  }
  const isAlive = (pid) => /State:\s+[^Z\s]/.test(statusOf(pid));
  const childrenOf = (parent) =>
    readdirSync('/proc')
      .filter((pid) => /^\d+$/.test(pid) && statusOf(pid).includes(`PPid:\t${parent.pid}\n`))
      .map(Number);

  async function training(context, flags = '') {
    needTensorflow(context);
    const run = await running(smallRun(), `${TRAIN} --cpu-threads 2 --after 0 ${flags}`, /Up. 3 /);
    run.workers = childrenOf(run.child);
    // Memory without a name lives only as long as the processes that map it.
    expect(run.workers.map(sharedFilesOf)).toEqual([
      Array(2).fill('/memfd:graphgroup (deleted)'),
      Array(2).fill('/memfd:graphgroup (deleted)'),
    ]);
    return run;
  }

  test.for([
    ['SIGKILL', /Its TensorFlow process failed: it ended with SIGKILL. A new worker/],
    ['SIGSTOP', /is stuck: .* A new worker/],
  ])(
    'a worker that gets %s is replaced, and leaves no process or memory',
    async ([signal, cause], context) => {
      const run = await training(context, '--worker-timeout 6');
      process.kill(run.workers[0], signal);
      await expect
        .poll(() => run.log, { timeout: 60_000 })
        .toMatch(/A new worker[^]*(Up\. [^]*){5}/);
      expect(run.log).toMatch(cause);
      expect(statusOf(run.workers[0])).toBe('');
      expect([childrenOf(run.child).length, sharedFilesOf(run.child.pid).length]).toEqual([2, 4]);
      run.child.kill('SIGTERM');
      expect(await run.closed).toEqual([143, null]);
    },
  );

  test('the trainer takes its workers with it', async (context) => {
    const run = await training(context);
    run.child.kill('SIGKILL');
    await expect.poll(() => run.workers.filter(isAlive), { timeout: 30_000 }).toEqual([]);
  });
});

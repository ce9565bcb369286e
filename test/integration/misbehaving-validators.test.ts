import { existsSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ProcessGroups } from '#dist/validation/process-groups.js';
import { runScript } from '#dist/validation/script.js';
import { customTrainer, textTrainer } from '../support/api.js';
import { attempt, start } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

function isRunning(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

const pidsIn = (folder) =>
  (existsSync(folder.at('pids')) && folder.read('pids').match(/\d+/g)) || [];
const expectAllEnded = (pids) =>
  expect.poll(() => pids.filter(isRunning), { timeout: 20_000 }).toEqual([]);

describe('a script', () => {
  function score(text) {
    const folder = scratch({ 'score.sh': text });
    const groups = new ProcessGroups();
    onTestFinished(() => groups.end());
    const context = { groups, tempdir: '', log() {}, signal: new AbortController().signal };
    return runScript('sh', [folder.at('score.sh')], context);
  }

  test.for([
    ['echo 27.5', 27.5],
    ['printf " -1e-3\\r\\n\\n"', -0.001],
    ['echo starting > /dev/stderr; echo .5', 0.5],
  ])('%s scores %d', async ([text, value]) => expect(await score(text)).toBe(value));

  test.for([
    ['echo 0.00; exit 1', /ended with status 1/],
    ['echo 7; kill -9 0', /ended with SIGKILL/],
    ['echo 3 files are missing', /one number and nothing else, but printed "3 files are missing"/],
    ['echo 27,5', /one number/],
    ['echo 1; echo 2', /one number/],
    ['echo 1e999', /one number/],
    ['true', /but printed ""/],
  ])('%s has no score', ([text, cause]) => expect(score(text)).rejects.toThrow(cause));

  test.for([
    ['leaves a process behind', 'echo 1', { metrics: { 'valid-script': 1 }, failures: [] }],
    [
      'never ends',
      'wait',
      { metrics: {}, failures: [{ message: 'it has passed valid-timeout, 1 s' }] },
    ],
  ])(
    'that %s holds nothing up, and is ended with the run',
    async ([, ending, expected], { skip }) => {
      skip(process.platform !== 'linux', 'it looks for processes in /proc');
      const folder = smallRun();
      folder.write('score.sh', `trap '' TERM; sleep 600 & echo $! > "$1"; ${ending}`);
      const options = {
        after: '1u',
        'valid-metrics': ['valid-script'],
        'valid-script-path': 'sh',
        'valid-script-args': [folder.at('score.sh'), folder.at('pids')],
        'valid-timeout': ending === 'wait' ? 1 : 0,
      };
      const result = await textTrainer(options, {}, folder).trainer.train();
      expect({ metrics: result.metrics, failures: result.failures }).toMatchObject(expected);
      expect(pidsIn(folder)).toHaveLength(1);
      await expectAllEnded(pidsIn(folder));
    },
  );

  test('does not outlive a run that is killed', async ({ skip }) => {
    skip(process.platform !== 'linux', 'it looks for processes in /proc');
    const folder = smallRun();
    folder.write('score.sh', 'sleep 600 & sleep 0.2; echo $$ $! > pids; wait');
    const flags = '--after 1u --valid-metrics valid-script --valid-script-path sh';
    const child = start(folder, `train -c small.yml ${flags} --valid-script-args score.sh`);
    await expect.poll(() => pidsIn(folder), { timeout: 60_000 }).toHaveLength(2);
    expect(pidsIn(folder).every(isRunning)).toBe(true);
    child.kill('SIGKILL');
    await expectAllEnded(pidsIn(folder));
  });
});

describe('a hook', () => {
  const OPTIONS = { after: '20u', 'valid-freq': '2u', 'keep-best': true };

  test('that fails is in the result and in an event, with its update and epoch', async () => {
    const hooks = {
      broken: () => Promise.reject(new Error('no such column')),
      age: ({ progress }) => progress.epoch,
    };
    const options = { after: '2e', 'valid-freq': '1e' };
    const { trainer } = customTrainer('models/line.js', options, { hooks });
    const events = [];
    const result = await trainer.on('validationFailure', (event) => events.push(event)).train();
    // An epoch of this model's data has four batches.
    expect(events).toEqual([
      { metric: 'broken', message: 'no such column', update: 4, epoch: 1 },
      { metric: 'broken', message: 'no such column', update: 8, epoch: 2 },
    ]);
    expect(result).toEqual({
      updates: 8,
      metrics: { age: 2 },
      scores: { age: { metric: 'age', value: 2, isBest: true, update: 8, epoch: 2 } },
      best: { age: { value: 2, update: 8, epoch: 2 } },
      failures: events,
      reason: 'after',
      interrupted: false,
    });
  });

  test.for([false, true])(
    'that stops the run keeps its score, with valid-async %s',
    async (isAsync) => {
      const stopping = new AbortController();
      async function good({ progress }) {
        await setTimeout(1);
        if (progress.updates === 4) stopping.abort();
        return setTimeout(10, progress.updates);
      }
      const hooks = { good, next: ({ progress }) => -progress.updates };
      const options = { ...OPTIONS, 'valid-async': isAsync };
      const { trainer } = customTrainer('models/line.js', options, { hooks });
      expect(await trainer.train({ signal: stopping.signal })).toMatchObject({
        metrics: { good: 4, next: -4 },
        reason: 'signal',
      });
    },
  );

  test('that answers a stop from outside with a partial score has none', async () => {
    const stopping = new AbortController();
    let started;
    new Promise((resolve) => (started = resolve)).then(() => stopping.abort());
    const partial = ({ signal }) =>
      new Promise((resolve) => {
        signal.addEventListener('abort', () => resolve(0));
        started();
      });
    const { trainer } = customTrainer('models/line.js', OPTIONS, { hooks: { partial } });
    const { metrics, failures, interrupted } = await trainer.train({ signal: stopping.signal });
    expect([metrics, failures, interrupted]).toEqual([{}, [], true]);
  });

  // prettier-ignore
  test.for([
    ['leaves a rejection and a timer', 'Promise.reject(new Error("no upload")); setInterval(() => {}, 99); return 1', 0, 6, /\[warn\] .*no upload/],
    ['can never settle', 'return new Promise(() => {})', 0, 6, /No value for hook: its promise can never be settled/],
    ['throws in a timer', 'return new Promise(() => setTimeout(() => JSON.parse("{")))', 1, 4, /Error: An exception was not caught/],
    ['exits', 'process.exit()', 1, 4, /Error: process.exit\(\) was called/],
  ])('that %s loses no update of the command', async ([, body, status, updates, message]) => {
    const folder = smallRun();
    folder.write('hook.mjs', `export default () => { ${body} };`);
    const result = await attempt(folder, 'train -c small.yml --valid-freq 4u --valid-hooks hook.mjs');
    expect(result).toMatchObject({ status, log: expect.stringMatching(message) });
    expect(folder.read('model.npz.progress.yml')).toMatch(new RegExp(`^batches: ${updates}$`, 'm'));
  });
});

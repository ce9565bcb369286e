// What a checkpoint keeps of the data and of the validation set, when a run goes on with something else.
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TextBatch } from '#dist/data/batch.js';
import { Trainer } from '#dist/index.js';
import { readNpz } from '#dist/io/npz.js';
import { customTrainer, textTrainer } from '../support/api.js';
import { running } from '../support/cli.js';
import { tensorsOf } from '../support/compare.js';
import { linesOf, marianCase, scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

function writeHead(folder, name, lines, ending = '\n') {
  for (const side of ['en', 'de']) {
    const head = linesOf(folder.read(`train.${side}`)).slice(0, lines);
    folder.write(`${name}.${side}`, head.join(ending));
  }
}

const pair = (folder, name) => [folder.at(`${name}.en`), folder.at(`${name}.de`)];

async function eventsOf(trainer, name) {
  const events = [];
  await trainer.on(name, (event) => events.push(event)).train();
  return events;
}

test('after workers have failed for good, a resumed run trains each example once in every epoch', async () => {
  const folder = scratch({ poison: '' });
  vi.stubEnv('POISON', folder.at('poison'));
  onTestFinished(() => vi.unstubAllEnvs());
  const options = { optimizer: 'sgd', 'learn-rate': 1, 'normalize-gradient': false, after: '3e' };
  const run = (more) => customTrainer('models/poisoned.js', { ...options, ...more }, {}, folder);
  await expect(run({ 'cpu-threads': 2 }).trainer.train()).rejects.toThrow(/3 times .*: poisoned/);
  const optimizer = await readNpz(folder.at('model.npz.optimizer.npz'), 'optimizer file');
  expect(optimizer.has('trained_ahead')).toBe(true);

  rmSync(folder.at('poison'));
  // The list must outlast a save.
  await run({ after: '1e' }).trainer.train();
  await run().trainer.train();
  const { data } = (await tensorsOf(folder.at('model.npz'))).get('tally');
  expect([...data].map((value) => value.toFixed(4))).toEqual(Array(24).fill('-3.0000'));
});

test('a batch of text leaves out the lines that its slices are known by', () => {
  const batch = TextBatch.of([4, 0, 9].map((line) => ({ line, sides: [[2, 0]] })));
  const [slice, other] = batch.split(2);
  const rest = batch.without(new Set(batch.linesOf(slice)));
  expect(rest.linesOf(rest.split(1)[0])).toEqual(batch.linesOf(other));
  expect(batch.without(new Set([1, 5, 10]))).toBeUndefined();
});

test('best values follow the validation set, and the earlier best model is kept', async () => {
  const folder = smallRun();
  const run = (after, set, more) => {
    const sets = { 'valid-sets': pair(folder, set), 'valid-metrics': ['ce-sum'] };
    const options = { ...sets, after, 'keep-best': true, 'early-stopping-epsilon': [1e9] };
    return textTrainer({ ...options, 'early-stopping': 1, ...more }, {}, folder);
  };
  writeHead(folder, 'valid', 5);
  await run('1u', 'valid').trainer.train();
  writeHead(folder, 'resaved', 5, '\r\n');
  const same = run('2u', 'resaved');
  await same.trainer.train();
  expect(same.lines.at(-1)).toMatch(/stalled 1 times/);
  const best = readFileSync(folder.at('model.npz.best-ce-sum.npz'));

  const stopped = run('9u', 'valid');
  expect(await stopped.trainer.train()).toMatchObject({ updates: 2, reason: 'early-stopping' });
  expect(stopped.lines.join('\n')).toMatch(/Stopping early: 1 .* early-stopping is 1/);

  // Ten times the text has a higher sum, which the old best would beat.
  writeHead(folder, 'valid', 50);
  expect(await eventsOf(run('3u', 'valid').trainer, 'validation')).toMatchObject([
    { update: 3, isBest: true },
  ]);
  expect(readFileSync(folder.at('model.npz.best-ce-sum.until2.npz'))).toEqual(best);
  expect(existsSync(folder.at('model.npz.best-ce-sum.npz'))).toBe(true);
  await run('4u', 'valid', { 'valid-reset-all': true }).trainer.train();
  expect(existsSync(folder.at('model.npz.best-ce-sum.until3.npz'))).toBe(true);
});

describe("Marian's checkpoint, which has no checksum of its data", () => {
  /** It has trained 240 sentences, and has a best value that nothing can beat. */
  function savedByMarian() {
    const folder = marianCase('postnorm-adam');
    for (const end of ['', '.optimizer.npz'])
      cpSync(folder.at(`half.npz${end}`), folder.at(`model.npz${end}`));
    const progress = folder
      .read('half.npz.progress.yml')
      .replace(/^validators:.*$/m, 'validators: { cross-entropy: { last-best: 0, stalled: 0 } }');
    folder.write('model.npz.progress.yml', progress);
    folder.write('model.npz.yml', `${folder.read('config.yml')}\nvalid-sets: [test.en, test.de]\n`);
    return folder;
  }

  test.for([
    ['train', 'test', { examples: 400, updates: 10, isBest: false }],
    ['other', 'other', { examples: 320, updates: 20, isBest: true }],
  ])('resumed on %s and %s', async ([corpus, set, expected]) => {
    const folder = savedByMarian();
    writeHead(folder, 'other', 320);
    const sets = { 'train-sets': pair(folder, corpus), 'valid-sets': pair(folder, set) };
    const trainer = new Trainer({ model: folder.at('model.npz'), ...sets, after: '1e' });
    let examples;
    const { updates, scores } = await trainer.on('epoch', (e) => ({ examples } = e)).train();
    const { isBest } = scores['cross-entropy'];
    expect({ examples, updates: updates - 15, isBest }).toEqual(expected);
  });
});

test('an epoch that starts afresh on a changed corpus counts only its sentences', async () => {
  const folder = smallRun();
  await textTrainer({ after: '2u' }, {}, folder).trainer.train();
  writeHead(folder, 'train', 40);
  const { trainer } = textTrainer({ after: '1e' }, {}, folder);
  expect(await eventsOf(trainer, 'epoch')).toEqual([{ epoch: 1, examples: 40 }]);
});

test('a run that waits for the end of standard input says so at once, and how not to', () =>
  running(smallRun(), 'train -c small.yml -t stdin', /\[warn\].* to its end.* --shuffle batches/));

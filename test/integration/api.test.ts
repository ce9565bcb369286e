import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { Trainer, Translator } from '#dist/index.js';
import { testFile, textTrainer } from '../support/api.js';
import { graphgroup } from '../support/cli.js';
import { tensorsOf } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const isEmpty = (object) => Object.keys(object).length === 0;

describe('Trainer', () => {
  test('tells of updates, epochs, validations and checkpoints, in order', async () => {
    const folder = smallRun();
    const validation = {
      'valid-sets': [folder.at('test.en'), folder.at('test.de')],
      'valid-metrics': ['perplexity'],
    };
    const options = {
      ...validation,
      'mini-batch': 200,
      after: '2e',
      'valid-freq': '3u',
      'cost-type': 'ce-mean-words',
    };
    const { trainer, model, lines } = textTrainer(options, {}, folder);
    const events = [];
    for (const name of ['update', 'epoch', 'validation', 'checkpoint'])
      trainer.on(name, (event) => events.push({ name, ...event }));
    const result = await trainer.train();

    const update = (number, epoch) => ({
      name: 'update',
      update: number,
      epoch,
      rate: 0.01,
      done: number / 4,
      skipped: false,
    });
    expect(events).toMatchObject([
      update(1, 1),
      update(2, 1),
      { name: 'epoch', epoch: 1, examples: 400 },
      update(3, 2),
      { name: 'validation', metric: 'perplexity', update: 3, isBest: true },
      update(4, 2),
      { name: 'epoch', epoch: 2 },
      { name: 'checkpoint', model, update: 4 },
      { name: 'validation', update: 4 },
    ]);
    expect(lines.find((line) => line.includes('Up. 1 '))).toContain(
      `Cost ${events[0].cost.toFixed(8)}`,
    );
    expect(result).toMatchObject({
      updates: 4,
      interrupted: false,
      metrics: { perplexity: events.at(-1).value },
    });
  });

  test('takes YAML text, and refuses a bad option when it is made', () => {
    expect(() => new Trainer('mini-batch: 0\n')).toThrow(/"mini-batch" must be a whole number/);
    expect(() => new Trainer('config.yml')).toThrow(
      /not YAML text \(to name a file, give \{ config/,
    );
    expect(() => new Trainer({}, { data: [] })).toThrow(/"data" is for a custom model/);
  });

  test('saves and stops when it is disposed of', async () => {
    const { trainer, model } = textTrainer({ after: '0' });
    const training = trainer.train();
    await new Promise((resolve) => trainer.once('update', resolve));
    await trainer[Symbol.asyncDispose]();
    expect(existsSync(model)).toBe(true);
    expect((await training).interrupted).toBe(true);
    await expect(trainer.train()).rejects.toThrow(/has been closed/);
  });

  test('stops before the first update for a signal that has come already', async () => {
    const { trainer, model } = textTrainer({});
    expect(await trainer.train({ signal: AbortSignal.abort() })).toMatchObject({
      updates: 0,
      metrics: expect.toSatisfy(isEmpty),
      interrupted: true,
    });
    expect(existsSync(model)).toBe(false);
  });

  test('saves before it throws what a listener has thrown', async () => {
    const { trainer, model } = textTrainer({});
    trainer.on('update', () => JSON.parse('{'));
    await expect(trainer.train()).rejects.toThrow(SyntaxError);
    expect(existsSync(model)).toBe(true);
  });

  test('two at once each give what one gives alone', async () => {
    const [alone, first, second] = [{}, {}, { seed: 9 }].map((options) => textTrainer(options));
    await alone.trainer.train();
    await Promise.all([first.trainer.train(), second.trainer.train()]);
    expect(await tensorsOf(first.model)).toEqual(await tensorsOf(alone.model));
    expect(await tensorsOf(second.model)).not.toEqual(await tensorsOf(alone.model));
  });
});

test('Translator gives the lines of the command, to calls that overlap', async () => {
  const folder = marianCase('postnorm-adam');
  const [model, vocab] = [folder.at('end.npz'), folder.at('vocab.yml')];
  const source = ['', ...linesOf(folder.read('test.en'))];
  const { stdout } = await graphgroup(folder, `translate -m ${model} -v ${vocab} ${vocab} -b 2`, {
    input: source.join('\n'),
  });
  const translator = await Translator.load(
    `models: ${model}\nvocabs: [${vocab}, ${vocab}]\nbeam-size: 2`,
  );
  const parts = await Promise.all(
    [source.slice(0, 5), [], source.slice(5)].map((lines) => translator.translate(lines)),
  );
  expect(parts.flat()).toEqual(linesOf(stdout));
  await expect(translator.translate('one line')).rejects.toThrow(/an array of strings/);
  await translator.close();
  await expect(translator.translate([])).rejects.toThrow(/has been closed/);
});

test('the library prints nothing, handles no signal, and leaves no thread, even after a failure', async ({
  skip,
}) => {
  skip(process.platform !== 'linux', 'it counts threads in /proc');
  const program = `
    import { readdirSync, promises } from 'node:fs';
    import { Trainer, Translator } from ${JSON.stringify(testFile('../dist/index.js'))};
    // The system's pool of threads starts with the first file.
    await promises.stat('.');
    const state = () => [readdirSync('/proc/self/task').length, process.eventNames().map(String).filter((name) => name.startsWith('SIG') || name.startsWith('un'))];
    const [before, listeners] = [state(), process.eventNames().map(String)];
    const hooks = { one: async ({ translate }) => (await translate(['the dog'])).length };
    const trainer = new Trainer({ config: ['small.yml'], 'cpu-threads': 2, 'valid-async': true, 'valid-freq': '3u' }, { hooks });
    let during;
    await trainer.on('update', () => (during = state()[1])).train();
    await (await Translator.load({ config: ['model.npz.decoder.yml'] })).close();
    const failures = [
      await new Trainer({ config: ['small.yml'], 'dim-emb': 8 }).train().catch(String),
      await Translator.load({ models: ['absent.npz'], vocabs: ['vocab.yml', 'vocab.yml'] }).catch(String),
    ];
    await promises.writeFile('states', JSON.stringify({ failures, before, during, after: state(), listeners, left: process.eventNames().map(String) }));`;
  const folder = smallRun();
  const output = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '-e', program],
    { cwd: folder.path },
  );
  expect(output).toEqual({ stdout: '', stderr: '' });
  const { failures, before, during, after, listeners, left } = JSON.parse(folder.read('states'));
  expect(failures).toEqual([
    expect.stringMatching(/"dim-emb" is 8, but the model .*model.npz has 16/),
    expect.stringMatching(/absent.npz does not exist/),
  ]);
  expect([during, after, left]).toEqual([before[1], before, listeners]);
});

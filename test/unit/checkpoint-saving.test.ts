import fs, { existsSync, readdirSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { relative } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { silentLogger } from '#dist/common/logger.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { committedPath } from '#dist/io/staging.js';
import { RunFiles } from '#dist/training/checkpoint/write.js';
import { withModelClaimed } from '#dist/training/checkpoint/lock.js';
import { withSavedConfig } from '#dist/training/checkpoint/saved-options.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { freshProgress } from '#dist/training/schedule/progress.js';
import { readCheckpoint } from '#dist/training/checkpoint/read.js';
import { transformerWriter } from '#dist/training/tasks/text.js';
import { contentsOf, copyOf } from '../support/checkpoints.js';
import { scratch } from '../support/files.js';

const claim = (folder, use = async () => {}, logger = silentLogger()) =>
  withModelClaimed(folder.at('model.npz'), logger, use);

/** Saves of a model of one tensor, in which every file tells the number of the update. */
function savesOf(folder, batches) {
  const model = folder.at('model.npz');
  const own = { model, 'overwrite-checkpoint': false, 'beam-size': batches };
  const layout = { toArrays: (data) => new Map([['W', { shape: [1, 2], data }]]) };
  const options = { ...defaultsOf(trainingOptions), ...own };
  const files = new RunFiles(
    options,
    layout,
    transformerWriter(options, []),
    `after: ${batches}u\n`,
  );
  const weights = Float32Array.of(batches, batches);
  const state = { weights, smoothed: weights, optimizer: new Map() };
  const progress = { ...freshProgress(), batches };
  return {
    checkpoint: () => files.writeCheckpoint(model, state, progress),
    iteration: () => files.keepIteration(state, progress),
    best: () => files.writeModel(`${model}.best-bleu.npz`, weights),
    progress: () => files.writeProgress(model, { ...progress, stalled: 1 }),
  };
}

async function savedOnce() {
  const folder = scratch();
  await savesOf(folder, 1).checkpoint();
  return folder;
}

/** Runs `action`, and calls `before` with the name and path of each of its calls on the file system. */
async function atEachStep(before, action) {
  const watch = (object, name, pathOf) => {
    const real = object[name].bind(object);
    return async (...args) => {
      before(name, pathOf(args));
      const result = await real(...args);
      for (const method of name === 'open' ? ['writeFile', 'sync'] : [])
        result[method] = watch(result, method, () => args[0]);
      return result;
    };
  };
  const real = { ...fs.promises };
  for (const name of ['mkdir', 'open', 'rename', 'rm', 'rmdir'])
    fs.promises[name] = watch(fs.promises, name, ([path]) => path);
  syncBuiltinESMExports();
  try {
    await action();
  } finally {
    Object.assign(fs.promises, real);
    syncBuiltinESMExports();
  }
}

/** What a kill would leave of the folder, before each step of `action`. */
async function crashesOf(folder, action) {
  const crashes = [];
  await atEachStep(() => crashes.push(copyOf(folder.path)), action);
  return crashes;
}

describe('a crash at any step', () => {
  test.for([
    ['the first checkpoint', scratch, 'checkpoint'],
    ['a later checkpoint', savedOnce, 'checkpoint'],
    ['a kept iteration', savedOnce, 'iteration'],
    ['the best model', savedOnce, 'best'],
    ['the progress alone', savedOnce, 'progress'],
  ])('of saving %s leaves the old files or the new, and no others', async ([, begin, save]) => {
    const folder = await begin();
    const old = contentsOf(folder);
    const crashes = await crashesOf(folder, savesOf(folder, 2)[save]);
    const names = new Map([
      [JSON.stringify(old), 'old'],
      [JSON.stringify(contentsOf(folder)), 'new'],
    ]);
    const outcomes = [];
    for (const crash of crashes) {
      const model = crash.at('model.npz');
      // A start without -c reads its options before it has cleaned up.
      const config = withSavedConfig({ model }).config?.map((path) => fs.readFileSync(path));
      await claim(crash, () => readCheckpoint({ model }));
      expect(config?.join()).toBe(existsSync(model) ? crash.read('model.npz.yml') : undefined);
      outcomes.push(names.get(JSON.stringify(contentsOf(crash))) ?? 'mixed');
    }
    expect(outcomes.join(' ')).toMatch(/^(old )+new( new)*$/);
  });

  test('of the clean-up after a crash still leaves the new files', async () => {
    const folder = await savedOnce();
    const crashes = await crashesOf(folder, savesOf(folder, 2).checkpoint);
    const committed = crashes.find((crash) => existsSync(crash.at('model.npz.saving/.committed')));
    const again = await crashesOf(committed, () => claim(committed));
    expect(again.length).toBeGreaterThan(5);
    for (const crash of again) {
      await claim(crash);
      expect(contentsOf(crash)).toEqual(contentsOf(folder));
    }
  });

  test.for([
    ['model.npz.saving', 'old'],
    ['model.npz.saved', 'new'],
  ])('of a format 1 save that left %s gives the %s files', async ([name, expected]) => {
    const folder = scratch({ 'model.npz': 'old', 'model.npz.yml': 'old' });
    fs.mkdirSync(folder.at(name));
    for (const file of ['model.npz', 'model.npz.yml']) folder.write(`${name}/${file}`, 'new');
    const config = committedPath(folder.at('model.npz'), folder.at('model.npz.yml'));
    expect(fs.readFileSync(config, 'utf8')).toBe(expected);
    await claim(folder);
    expect(readdirSync(folder.path).map((file) => folder.read(file))).toEqual([expected, expected]);
  });
});

test('every file and folder is synced before the step that relies on it', async () => {
  const folder = await savedOnce();
  const steps = [];
  const record = (name, path) => steps.push(`${name} ${relative(folder.path, path) || '.'}`);
  await atEachStep(record, savesOf(folder, 2).checkpoint);
  const order = steps.filter((step) => /^(sync|rename|rm) /.test(step)).join('\n');
  // Five files, and then the marker.
  const staged = String.raw`(sync (\S+\.tmp)\nrename \2\nsync model.npz.saving\n){6}`;
  const moved = String.raw`(rename model.npz.saving/model\S+\n){5}`;
  const removed = String.raw`rm model.npz.saving/.committed\nrm model.npz.saving`;
  expect(order).toMatch(new RegExp(`^${staged}sync \\.\n${moved}sync \\.\n${removed}$`));
  expect(order.match(/^rename .*tmp$/gm).at(-1)).toContain('.committed');
});

describe("the model's folder", () => {
  test('need not be able to rename a folder', async () => {
    const folder = await savedOnce();
    const refuse = (name, path) => {
      if (name === 'rename' && fs.statSync(path).isDirectory()) throw new Error('EMFILE');
    };
    await atEachStep(refuse, () => claim(folder, savesOf(folder, 2).checkpoint));
    expect(folder.read('model.npz.yml')).toContain('after: 2u');
  });

  test.for(['mkdir', 'rename', 'sync'])('is refused before training if %s fails', async (step) => {
    const folder = await savedOnce();
    const old = contentsOf(folder);
    const train = vi.fn();
    const refuse = (name) => {
      if (name === step) throw new Error('ENOSYS');
    };
    await expect(atEachStep(refuse, () => claim(folder, train))).rejects.toThrow(
      /^Cannot save the model as .*model.npz, .*--model: .*ENOSYS/,
    );
    expect(train).not.toHaveBeenCalled();
    expect(contentsOf(folder)).toEqual(old);
  });

  test("is refused before training if a folder has the name of a checkpoint's file", async () => {
    const folder = scratch();
    fs.mkdirSync(folder.at('model.npz.decoder.yml'));
    await expect(claim(folder)).rejects.toThrow(/model.npz.decoder.yml is a folder/);
  });
});

test("a start removes its own model's unfinished files, and no others", async () => {
  const others = { 'other.npz.7.tmp': '', 'model.npz.notes.tmp': '' };
  const folder = scratch({ ...others, 'model.npz.7.tmp': '', 'model.npz.progress.yml.7.tmp': '' });
  await claim(folder);
  expect(contentsOf(folder)).toEqual(others);
});

describe('a full disk', () => {
  test('at any write before the commit leaves the last checkpoint, and nothing else', async () => {
    const folder = await savedOnce();
    const old = contentsOf(folder);
    const isAfterCommit = (name, path) => name === 'rename' && !path.endsWith('.tmp');
    const takesRoom = (name, path) =>
      !name.startsWith('rm') && path.includes('.saving') && !isAfterCommit(name, path);
    const trial = copyOf(folder.path);
    let steps = 0;
    await atEachStep((...step) => (steps += takesRoom(...step)), savesOf(trial, 2).checkpoint);
    expect(steps).toBeGreaterThan(30);
    for (let failing = 0; failing < steps; failing++) {
      let left = failing;
      const fill = (...step) => {
        if (takesRoom(...step) && left-- <= 0) throw new Error('ENOSPC: no space left on device');
      };
      await expect(atEachStep(fill, savesOf(folder, 2).checkpoint)).rejects.toThrow(
        /^Cannot save .*model.npz: .*no space left/,
      );
      expect(contentsOf(folder)).toEqual(old);
    }
  });
});

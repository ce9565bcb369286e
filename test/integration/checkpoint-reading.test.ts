import { copyFileSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readCheckpoint } from '#dist/training/checkpoint/read.js';
import { contentsOf, storedCheckpoint, trainerIn } from '../support/checkpoints.js';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { expectSameLines } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';

const [MODEL, OPTIMIZER] = ['model.npz', 'model.npz.optimizer.npz'];
const [PROGRESS, CONFIG] = ['model.npz.progress.yml', 'model.npz.yml'];

const open = (folder, options) => readCheckpoint({ model: folder.at(MODEL), ...options });
const withoutSeal = (text) => text.slice(text.indexOf('\n') + 1);

describe.for([
  [1, ''],
  [2, ' special:tensors.json'],
])('the stored checkpoint of format %i', ([format, more]) => {
  test('opens whole', async () => {
    const { model, optimizer, progress } = await open(storedCheckpoint(format));
    expect(model.tensors.get('Wemb').shape).toEqual([16, 4]);
    expect([...optimizer.keys()].toSorted().join(' ')).toBe(
      `adam_denoms adam_mt adam_vt exp_smoothing master_parameters${more}`,
    );
    expect(progress).toMatchObject({ epochs: 2, batches: 6, samples: 4, seed: 1 });
  });

  test('resumes as if it had never stopped, and saves the checksums that the docs describe', async () => {
    const folder = storedCheckpoint(format);
    const { log } = await graphgroup(folder, 'train --after 10u');
    expectSameLines(costLines(log), linesOf(folder.read('resumed.expected')));

    const hex = (data) => crc32(data).toString(16).padStart(8, '0');
    const [model, optimizer] = [MODEL, OPTIMIZER]
      .map((name) => readFileSync(folder.at(name)))
      .map((data) => ({ bytes: data.length, crc32: hex(data) }));
    expect(parse(folder.read(PROGRESS))).toMatchObject({
      'checkpoint-format': 2,
      checksums: { model, optimizer },
    });
    for (const text of [PROGRESS, CONFIG].map(folder.read))
      expect(text).toMatch(new RegExp(`^# crc32 ${hex(withoutSeal(text))} `));
  });
});

const flip = (name, place) => (folder) => {
  const bytes = readFileSync(folder.at(name));
  bytes[place(bytes)] ^= 1;
  folder.write(name, bytes);
};
const middle = (bytes) => bytes.length >> 1;
const after = (text) => (bytes) => bytes.indexOf(text) + text.length;
const cut = (name, keep) => (folder) =>
  truncateSync(folder.at(name), keep(statSync(folder.at(name)).size));
const remove = (name) => (folder) => rmSync(folder.at(name));
const edit = (name, change) => (folder) => folder.write(name, change(folder.read(name)));
const swap = (name) => (folder) =>
  copyFileSync(marianCase('postnorm-adam').at(name.replace('model', 'half')), folder.at(name));
const foreignProgress = edit(PROGRESS, (text) =>
  withoutSeal(text).replaceAll(/bytes: /g, 'bytes: 1'),
);

const COPY = 'model.iterN.npz, copy it to .* --no-optimizer-reload';
const DROP = 'optimizer, add --no-optimizer-reload';
const REMOVE = 'remove .*progress.yml and add --no-optimizer-reload';

// prettier-ignore
test.for([
  ['a flipped bit in the model', flip(MODEL, middle), `model.npz is damaged.*checksum.*${COPY}`],
  ['a model cut short', cut(MODEL, (size) => size - 1), `model.npz is damaged.* bytes, not .*${COPY}`],
  ['another model', swap(MODEL), `model.npz is .* from another save.*${COPY}`],
  ['no model', remove(MODEL), `model.npz is missing.*${COPY}`],
  ['a flipped bit in the optimizer', flip(OPTIMIZER, middle), `optimizer.npz is damaged.*${DROP}`],
  ["a flipped bit in an array's name", flip(OPTIMIZER, after('adam_')), `optimizer.npz is damaged.*${DROP}`],
  ['an empty optimizer file', cut(OPTIMIZER, () => 0), `optimizer.npz is damaged.* 0 bytes.*${DROP}`],
  ['another optimizer file', swap(OPTIMIZER), `optimizer.npz is .* from another save.*${DROP}`],
  ['no optimizer file', remove(OPTIMIZER), `optimizer.npz is missing.*${DROP}`],
  ['a flipped bit in the progress', flip(PROGRESS, after('\nbatches: ')), `progress.yml: it is damaged.*first line.*${REMOVE}`],
  ['progress without its last line', edit(PROGRESS, (text) => text.replace(/.*\n$/, '')), `progress.yml: it is damaged.*${REMOVE}`],
  ['an empty progress file', cut(PROGRESS, () => 0), `progress.yml: it is cut short.*${REMOVE}`],
  ['the progress of another save', foreignProgress, `progress.yml was saved with neither.*${REMOVE}`],
  ['no progress file', remove(PROGRESS), 'progress.yml is missing.*add --no-optimizer-reload'],
  ['a flipped bit in the config', flip(CONFIG, after('mini-batch: ')), 'model.npz.yml: it is damaged.*first line.* -c'],
  ['an empty config', cut(CONFIG, () => 0), 'model.npz.yml: it has no options.* -c'],
])('a checkpoint with %s is refused, and left as it is', async ([, damage, message]) => {
  const folder = storedCheckpoint();
  damage(folder);
  const before = contentsOf(folder);
  await expect(trainerIn(folder, { after: '7u' }).train()).rejects.toThrow(
    new RegExp(`${message}.* --no-reload$`),
  );
  expect(contentsOf(folder)).toEqual(before);
});

test('the command refuses damage in one line, and the way out that it names works', async () => {
  const folder = storedCheckpoint();
  flip(OPTIMIZER, middle)(folder);
  await expectRefusal(folder, 'train --after 7u', /model.npz.optimizer.npz is damaged/);
  const { log } = await graphgroup(folder, 'train --after 7u --no-optimizer-reload');
  expect(costLines(log)).toEqual([expect.stringContaining('Up. 7 ')]);
  expect((await open(folder)).progress.batches).toBe(7);
});

test('--no-optimizer-reload does not let a damaged model through, but --no-reload does', async () => {
  const folder = storedCheckpoint();
  flip(MODEL, (bytes) => bytes.indexOf('Wemb') + 150)(folder);
  await expect(open(folder, { 'no-optimizer-reload': true })).rejects.toThrow(
    /model.npz: array Wemb: it is damaged/,
  );
  expect(await open(folder, { 'no-reload': true })).toBeUndefined();
});

test('a later format is refused, with no advice that would overwrite it', async () => {
  const folder = storedCheckpoint();
  edit(PROGRESS, (text) => text.replace('format: 1', 'format: 3'))(folder);
  await expect(open(folder)).rejects.toThrow(
    /progress.yml: the checkpoint has format 3, .* up to format 2. Resume it with a later graphgroup$/,
  );
});

test('a model that was copied alone opens without optimizer and progress', async () => {
  const folder = storedCheckpoint();
  for (const name of [OPTIMIZER, PROGRESS, CONFIG]) remove(name)(folder);
  const { optimizer, progress } = await open(folder);
  expect([optimizer.size, progress]).toEqual([0, undefined]);
});

test('files that were edited as their first line says are accepted', async () => {
  const folder = storedCheckpoint();
  edit(PROGRESS, (text) => withoutSeal(text).replace('\nbatches: 6', '\nbatches: 100'))(folder);
  edit(CONFIG, (text) => withoutSeal(text).replace('after: 6u', 'after: 101u'))(folder);
  const { log } = await graphgroup(folder, 'train');
  expect(costLines(log)).toEqual([expect.stringContaining('Up. 101 ')]);
});

describe('after Marian has saved over a checkpoint', () => {
  function savedByMarian() {
    const folder = storedCheckpoint();
    for (const name of [MODEL, OPTIMIZER, PROGRESS]) swap(name)(folder);
    folder.write(CONFIG, marianCase('postnorm-adam').read('config.yml'));
    return folder;
  }

  test('its files are not taken for damage', async () => {
    const { model, optimizer, progress } = await open(savedByMarian());
    expect([model.isFromMarian, optimizer.size, progress.batches]).toEqual([true, 5, 15]);
  });

  test.for([
    [OPTIMIZER, flip(OPTIMIZER, middle), /optimizer.npz: .* damaged.* --no-optimizer-reload/],
    [PROGRESS, cut(PROGRESS, () => 22), /progress.yml: it is cut short/],
  ])('damage to its %s is still found', async ([, damage, message]) => {
    const folder = savedByMarian();
    damage(folder);
    await expect(open(folder)).rejects.toThrow(message);
  });
});

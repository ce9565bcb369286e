import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, linkSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Trainer } from '#dist/index.js';
import { requireSeparateFiles } from '#dist/io/file-uses.js';
import { textTrainer } from '../support/api.js';
import { contentsOf, copyOf, storedCheckpoint } from '../support/checkpoints.js';
import { BIN, graphgroup } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

describe('files are compared by what they are, not by their names', () => {
  function check(read, written, more) {
    const folder = scratch({ text: 'a', other: 'a' });
    mkdirSync(folder.at('sub'));
    symlinkSync('text', folder.at('soft'));
    symlinkSync('absent', folder.at('dangling'));
    symlinkSync('sub', folder.at('linked'));
    linkSync(folder.at('text'), folder.at('hard'));
    const at = (name) => (name.startsWith('/') ? name : `${folder.path}/${name}`);
    return () =>
      requireSeparateFiles([
        { path: at(read), role: 'r', access: 'read' },
        { path: at(written), role: 'w', access: 'write', ...more },
      ]);
  }

  test.for([
    ['text', 'sub/../text'],
    ['text', 'soft'],
    ['text', 'hard'],
    ['text', 'text', { access: 'append' }],
    ['absent', 'dangling'],
    ['sub/absent', 'linked/absent'],
    ['sub/12/a+b.7', 'linked/{U}/a+b.{E}', { isTemplate: true }],
  ])('%s is written by %s', (names) => expect(check(...names)).toThrow(/is also an input/));

  test.for([
    ['text', 'other'],
    ['/dev/null', '/dev/null'],
    ['a.de', 'a.{U}', { isTemplate: true }],
    ['a.1', 'a.{U}'],
  ])('%s is not written by %s', (names) => expect(check(...names)).not.toThrow());
});

const TRANSLATE = 'translate -c model.npz.decoder.yml';
const BLEU = '--valid-sets train.src train.trg --valid-metrics bleu';

test.for([
  [`${TRANSLATE} -o train.src < train.src`, /also an input, standard input/],
  [`${TRANSLATE} -i train.src >> train.src`, /standard output is also an input, train.src/],
  [`${TRANSLATE} -i train.src --log train.src`, /"log"\) is also an input/],
  [`${TRANSLATE} -i train.src -o model.npz.decoder.yml`, /also an input, .*"config"/],
  [`${TRANSLATE} -i train.src -o model.npz.optimizer.npz`, /is part of a checkpoint/],
  ['score -v vocab.yml vocab.yml -t train.src train.trg -o vocab.yml', /also an input/],
  ['vocab < train.src >> train.src', /standard output is also an input/],
  ['average -m a.npz b.npz -o model.npz', /is part of a checkpoint/],
  ['report -o train.src train.trg', /train.src .* is no HTML page/],
  [`train ${BLEU} --valid-log model.npz.progress.yml`, /also another output/],
])('%s is refused, and no file changes', ([command, cause]) => {
  const folder = storedCheckpoint();
  const before = contentsOf(folder);
  const { status, stderr } = spawnSync(`"${process.execPath}" "${BIN}" ${command}`, {
    cwd: folder.path,
    shell: true,
    encoding: 'utf8',
  });
  expect([status, stderr]).toEqual([1, expect.stringMatching(cause)]);
  expect(contentsOf(folder)).toEqual(before);
});

test.for([
  [{ 'valid-translation-output': 'train.de' }, /also an input, .*"train-sets"/],
  [{ 'valid-translation-output': 'model.npz' }, /also another output/],
  [{ 'valid-translation-output': 'model.iter{U}.npz' }, /also another output/],
  [{ 'valid-translation-output': 'end.npz' }, /is a model/],
  [{ 'pretrained-model': 'model.iter20.npz' }, /also an input, .*"pretrained-model"/],
  [{ 'pretrained-model': 'end.npz', model: 'end.npz' }, /also an input, .*"pretrained-model"/],
  [{ 'valid-translation-output': 'test.de', 'valid-script-args': 'test.de' }, /also an input/],
  [{ config: 'model.npz.yml' }, /also an input, .*"config"/],
])('a trainer with %j is refused before it writes', async ([paths, cause]) => {
  const folder = smallRun();
  folder.write('model.npz.yml', `# My own notes.\n${folder.read('small.yml')}`);
  const before = contentsOf(folder);
  const options = Object.entries(paths).map(([name, path]) => [name, folder.at(path)]);
  const { trainer } = textTrainer(Object.fromEntries(options), {}, folder);
  await expect(trainer.train()).rejects.toThrow(cause);
  expect(contentsOf(folder)).toEqual(before);
});

describe('a saved config goes with its model', () => {
  const OUTPUTS = `valid-sets: [test.en, test.de]
valid-metrics: [chrf]
valid-translation-output: out.{U}
max-length-factor: 1
relative-paths: true
`;

  test.for([
    ['an absolute model', (folder) => `-m ${folder.at('model.npz')}`, ''],
    ['absolute outputs', () => '', '-c model.npz.yml'],
  ])('a copy of a run with %s leaves the original alone', async ([, flags, resume]) => {
    const original = smallRun();
    original.write('outputs.yml', OUTPUTS);
    await graphgroup(original, `train -c small.yml outputs.yml --after 1u ${flags(original)}`);
    const [before, copy] = [contentsOf(original), copyOf(original.path)];
    await graphgroup(copy, `train --after 2u ${resume}`);
    expect(contentsOf(original)).toEqual(before);
    expect(copy.read('model.npz.progress.yml')).toMatch(/^batches: 2$/m);
    expect(existsSync(copy.at('out.2'))).toBe(true);
  });

  test('outputs follow a moved model, and a copy leaves out those of the original', async () => {
    const folder = smallRun();
    folder.write('outputs.yml', OUTPUTS.replace('relative-paths: true', 'tensorboard: events'));
    mkdirSync(folder.at('a'));
    const output = `--valid-translation-output ${folder.at('a/out')}`;
    await graphgroup(folder, `train -c small.yml outputs.yml -m a/model.npz ${output} --after 1u`);
    const dump = async (model) =>
      parse(
        (await graphgroup(folder, `train -m ${model} --dump-config minimal`)).stdout.replaceAll(
          '#graphgroup ',
          '',
        ),
      );
    cpSync(folder.at('a'), folder.at('b'), { recursive: true });
    expect(await dump('b/model.npz')).toMatchObject({
      'valid-translation-output': 'b/out',
      tensorboard: '',
    });
    renameSync(folder.at('a'), folder.at('c'));
    expect(await dump('c/model.npz')).toMatchObject({
      'valid-translation-output': 'c/out',
      tensorboard: 'events',
    });
  });

  test('one that is edited to name another model trains that model', async () => {
    const folder = storedCheckpoint();
    const before = contentsOf(folder)['model.npz'];
    const options = folder
      .read('model.npz.yml')
      .replace(/.*/, 'model: tuned.npz\npretrained-model: model.npz');
    folder.write('model.npz.yml', options);
    await graphgroup(folder, 'train -c model.npz.yml --after 1u');
    expect([contentsOf(folder)['model.npz'], existsSync(folder.at('tuned.npz'))]).toEqual([
      before,
      true,
    ]);
  });

  test('a moved and renamed run resumes from any folder', async () => {
    const [original, moved] = [storedCheckpoint(), scratch()];
    cpSync(original.path, moved.path, { recursive: true });
    for (const end of ['', '.optimizer.npz', '.progress.yml', '.yml'])
      renameSync(moved.at(`model.npz${end}`), moved.at(`a.npz${end}`));
    const trainer = new Trainer({ config: [moved.at('a.npz.yml')], after: '7u' });
    const updates = [];
    await trainer.on('update', ({ update }) => updates.push(update)).train();
    expect(updates).toEqual([7]);
    expect(moved.read('a.npz.progress.yml')).toMatch(/^batches: 7$/m);
  });
});

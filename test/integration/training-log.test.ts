import { expect, test } from 'vitest';
import { customTrainer, textTrainer } from '../support/api.js';
import { smallRun } from '../support/small-run.js';

const namesIn = (notes) => notes.flatMap((note) => /from (.*?):/.exec(note)[1].split(', '));

test('options without effect are named for a custom model too, whose hooks count as metrics', async () => {
  const options = { after: '1u', 'keep-best': true, 'lr-decay-freq': 5, 'beam-size': 2 };
  const { trainer, lines } = customTrainer('models/line.js', options, {
    hooks: { one: () => 1 },
  });
  await trainer.train();
  const notes = lines.filter((line) => line.startsWith('No effect'));
  expect(namesIn(notes)).toEqual(['beam-size', 'lr-decay-freq']);
  expect(lines).toContain('[config] keep-best: true');
});

test('a TensorBoard folder that cannot be written costs one warning', async () => {
  const folder = smallRun();
  const { trainer, lines } = textTrainer({ tensorboard: folder.at('small.yml/runs') }, {}, folder);
  expect(await trainer.train()).toMatchObject({ updates: 6, interrupted: false });
  expect(lines.filter((line) => line.includes('TensorBoard'))).toEqual([
    expect.stringMatching(/^Cannot write .* to .*runs: ENOTDIR.*Training goes on/),
  ]);
});

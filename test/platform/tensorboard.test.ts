import { EventEmitter } from 'node:events';
import { cpSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { silentLogger } from '#dist/common/logger.js';
import { Trainer } from '#dist/index.js';
import { withTensorBoard } from '#dist/training/logging/tensorboard.js';
import { scratch } from '../support/files.js';
import { referenceTools } from '../support/references.js';
import { smallRun } from '../support/small-run.js';

const READER = `
import json, logging, sys
logging.disable(logging.WARNING)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
def curves(folder):
    reader = EventAccumulator(folder).Reload()
    return {tag: [[e.step, e.value] for e in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}
print(json.dumps([curves(folder) for folder in sys.argv[1:]]))`;

function trainerIn({ at }, options, extras) {
  const files = { 'train-sets': [at('train.en'), at('train.de')], model: at('model.npz') };
  return new Trainer(
    { config: [at('small.yml')], 'relative-paths': true, ...files, ...options },
    extras,
  );
}

test("TensorBoard's reader sees a run as it goes, and after a resume only the updates that count", async (context) => {
  const { python } = referenceTools(context);
  const [folder, elsewhere] = [smallRun(), scratch()];
  const options = { tensorboard: folder.at('runs/a'), 'valid-freq': '2u', 'save-freq': '3u' };
  const hooks = { größe: ({ progress }) => 10 * progress.updates };
  const events = new Map();

  const first = trainerIn(folder, { ...options, after: '7u' }, { hooks });
  first.on('update', (event) => events.set(event.update, event));
  first.on('checkpoint', ({ update }) => {
    if (update === 3) cpSync(folder.path, elsewhere.path, { recursive: true });
  });
  await first.train();
  // From the older checkpoint, as if the rest had been lost in a crash, and at another rate.
  const second = trainerIn(elsewhere, { ...options, after: '5u', 'learn-rate': 0.5 }, { hooks });
  second.on('update', (event) => events.set(event.update, event));
  await second.train();

  const [live, curves] = JSON.parse(python(READER, elsewhere.at('runs/a'), options.tensorboard));
  const points = (name) =>
    [1, 2, 3, 4, 5].map((step) => [step, expect.closeTo(events.get(step)[name], 5)]);
  expect(live['train/cost']).toEqual(points('cost').slice(0, 3));
  expect(curves).toEqual({
    'train/cost': points('cost'),
    'train/rate': points('rate'),
    'train/gradient-norm': points('gradientNorm'),
    'train/staleness': points('staleness'),
    'train/labels-per-second': [2, 3, 5].map((step) => [step, expect.any(Number)]),
    'valid/größe': [2, 4, 5].map((step) => [step, 10 * step]),
  });
  expect(readdirSync(options.tensorboard)).toHaveLength(2);
});

test('later points are means by label, without skipped updates, and the last update has one', async (context) => {
  const { python } = referenceTools(context);
  const [{ path }, trainer] = [scratch(), new EventEmitter()];
  await withTensorBoard(path, trainer, silentLogger(), async () => {
    const usual = { cost: 1, labels: 1, rate: 1, gradientNorm: 1, staleness: 0, skipped: false };
    const unusual = {
      103: { cost: 3, labels: 8 },
      104: { cost: NaN, skipped: true },
      112: { cost: 5 },
    };
    for (let update = 101; update <= 112; update++)
      trainer.emit('update', { update, ...usual, ...unusual[update] });
  });
  const [curves] = JSON.parse(python(READER, path));
  expect(Object.fromEntries(curves['train/cost'])).toEqual({ 110: (8 + 3 * 8) / 16, 112: 3 });
});

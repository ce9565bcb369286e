import { expect } from 'vitest';
import { customTrainer } from './api.js';
import { graphgroup } from './cli.js';
import { largestDifference, tensorsOf } from './compare.js';
import { projectFile } from './files.js';

const ADAMW = {
  'learn-rate': 0.002,
  'optimizer-params': [0.9, 0.98, 1e-8, 0.1],
  'parameter-groups': [
    { match: '*/bias', 'weight-decay': 0, epsilon: 1e-3 },
    { match: ['t*e'], 'learn-rate': 0.0005, betas: [0.5, 0.9], 'weight-decay': 0.3 },
    { match: 'fixed', frozen: true },
  ],
  // Their borders fall inside tensors.
  shards: 7,
};

/** Trains with the options that choose a device, resumes, and compares with the weights from PyTorch. */
export async function expectAdamW(device) {
  const { trainer, folder, model } = customTrainer('adamw/model.js', {
    ...ADAMW,
    ...device,
    after: '40u',
  });
  await trainer.train();
  // With the options that it saved.
  await graphgroup(folder, 'train --after 1e');
  const [actual, { weights }] = [
    await tensorsOf(model),
    JSON.parse(projectFile('test/fixtures/adamw/expected.json')),
  ];
  for (const [name, expected] of Object.entries(weights))
    expect(largestDifference(actual.get(name).data, expected), name).toBeLessThanOrEqual(1e-6);
}

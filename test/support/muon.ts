import { expect } from 'vitest';
import { customTrainer } from './api.js';
import { graphgroup } from './cli.js';
import { largestDifference, tensorsOf } from './compare.js';
import { projectFile } from './files.js';

const MUON = {
  optimizer: 'muon',
  'learn-rate': 0.02,
  'optimizer-params': [0.9, 0.98, 1e-8, 0.1],
  'parameter-groups': [{ match: 'table', optimizer: 'adam' }],
};

/** Trains for 20 updates with these options, across a resume, and compares with the weights from PyTorch. */
export async function expectMuon(options) {
  const { trainer, folder, model } = customTrainer('muon/model.js', {
    ...MUON,
    ...options,
    after: '8u',
  });
  await trainer.train();
  await graphgroup(folder, 'train --after 1e');
  const actual = await tensorsOf(model);
  const { weights } = JSON.parse(projectFile('test/fixtures/muon/expected.json'));
  for (const [name, expected] of Object.entries(weights))
    expect(largestDifference(actual.get(name).data, expected), name).toBeLessThanOrEqual(1e-4);
}

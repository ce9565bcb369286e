import { expect } from 'vitest';
import { customTrainer } from './api.js';
import { graphgroup } from './cli.js';
import { largestDifference, tensorsOf } from './compare.js';
import { projectFile } from './files.js';

/** Trains a fixture's model until `after`, resumes to the end of its data, and compares with the weights from PyTorch. */
export async function expectRecordedWeights(fixture, options, tolerance) {
  const { trainer, folder, model } = customTrainer(`${fixture}/model.js`, options);
  await trainer.train();
  // With the options that it saved.
  await graphgroup(folder, 'train --after 1e');
  const actual = await tensorsOf(model);
  const { weights } = JSON.parse(projectFile(`test/fixtures/${fixture}/expected.json`));
  for (const [name, expected] of Object.entries(weights))
    expect(largestDifference(actual.get(name).data, expected), name).toBeLessThanOrEqual(tolerance);
}

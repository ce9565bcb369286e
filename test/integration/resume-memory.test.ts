import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { BYTES } from '../fixtures/models/wide.js';
import { customTrainer } from '../support/api.js';
import { scratch } from '../support/files.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

async function bytesInArrays() {
  // A collection frees the memory of arrays in the background, and the next one waits for that.
  for (let i = 0; i < 3; i++) await setTimeout(10).then(() => collectGarbage());
  return process.memoryUsage().arrayBuffers;
}

/** What a run holds in arrays at its last validation. */
async function bytesOfRun(after, folder) {
  const before = await bytesInArrays();
  const hooks = { bytes: bytesInArrays };
  const { trainer } = customTrainer('models/wide.js', { after }, { hooks }, folder);
  return (await trainer.train()).metrics.bytes - before;
}

test('a resumed run lets go of the checkpoint that it has read', async () => {
  const folder = scratch();
  const fresh = await bytesOfRun('1u', folder);
  const resumed = await bytesOfRun('2u', folder);
  expect(Math.abs(resumed - fresh) / BYTES).toBeLessThan(0.5);
});

import { fileURLToPath } from 'node:url';
import { Trainer } from '#dist/index.js';
import { scratch } from './files.js';
import { recordingLogger } from './groups.js';
import { smallRun } from './small-run.js';

export const testFile = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

function withLog(options, extras, folder) {
  const { lines, logger } = recordingLogger();
  const model = folder.at('model.npz');
  return {
    trainer: new Trainer({ model, ...options }, { logger, ...extras }),
    lines,
    folder,
    model,
  };
}

/** A trainer for the model of a module in test/fixtures/. */
export function customTrainer(module, options, extras, folder = scratch()) {
  return withLog(
    { 'model-module': testFile(`fixtures/${module}`), 'cpu-threads': 1, ...options },
    extras,
    folder,
  );
}

/** A trainer for a small Transformer. */
export function textTrainer(options, extras, folder = smallRun()) {
  const small = { config: [folder.at('small.yml')], 'relative-paths': true };
  return withLog({ ...small, ...options }, extras, folder);
}

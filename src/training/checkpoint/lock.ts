// One run at a time may write a model's files. It holds a lock on model.npz.lock.
import { existsSync, rmSync, statSync } from 'node:fs';
import type { Logger } from 'pino';
import { inContext, messageOf } from '../../common/errors.js';
import { removeUnfinished, replaceFile, requireWritable } from '../../io/files.js';
import { replaceTogether, settleReplacement } from '../../io/staging.js';
import { lockFile } from '../../system/file-lock.js';
import { checkpointPaths, optimizerPath } from './paths.js';

/** Returns the function that unlocks. Where there are no locks, training matters more. */
function lock(model: string, logger: Logger): () => void {
  const unlock = lockFile(`${model}.lock`, (error) =>
    logger.warn(`Cannot lock ${model}, so a second run on it is not refused: ${messageOf(error)}`),
  );
  if (unlock) return unlock;
  throw new Error(
    `Another run is training ${model}. Stop it first, or give this one another path with --model`,
  );
}

async function cleanUpAfterCrash(model: string): Promise<void> {
  try {
    await settleReplacement(model);
    await removeUnfinished(checkpointPaths(model));
  } catch (error) {
    throw inContext(`Cannot clean up after an interrupted save of ${model}`, error);
  }
}

/** Takes every step of a save with a small file, so that a place that refuses one costs no training. */
async function trySaving(model: string): Promise<void> {
  // After a crash, it is removed as an unfinished file.
  const trial = `${optimizerPath(model)}.0.tmp`;
  try {
    const folder = checkpointPaths(model).find((path) =>
      statSync(path, { throwIfNoEntry: false })?.isDirectory(),
    );
    if (folder) throw new Error(`${folder} is a folder`);
    await replaceFile(trial, 'old');
    await replaceTogether(model, (stage) => replaceFile(stage(trial), 'new'));
  } catch (error) {
    throw inContext(
      `Cannot save the model as ${model}, so give it another place with --model`,
      error,
    );
  } finally {
    if (existsSync(trial)) rmSync(trial);
  }
}

/** While `use` runs, the model's files are this run's alone, and no save of them is half done. */
export async function withModelClaimed<T>(
  model: string,
  logger: Logger,
  use: () => Promise<T>,
): Promise<T> {
  requireWritable(model, 'model');
  const unlock = lock(model, logger);
  try {
    await cleanUpAfterCrash(model);
    await trySaving(model);
    return await use();
  } finally {
    unlock();
  }
}

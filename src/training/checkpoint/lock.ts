// One run at a time may write a model's files. The lock is flock(2) on model.npz.lock, which the
// system lets go however the process ends, so a lock file that is left over blocks nothing.
import { closeSync, existsSync, fstatSync, openSync, rmSync, statSync } from 'node:fs';
import type { Logger } from 'pino';
import { nativeKernels } from '../../backends/native/addon.js';
import { inContext, messageOf } from '../../common/errors.js';
import { removeUnfinished, replaceFile, requireWritable } from '../../io/files.js';
import { replaceTogether, settleReplacement } from '../../io/staging.js';
import { checkpointPaths, optimizerPath } from './paths.js';

/** False if another run has the lock. Where there are no locks, training matters more. */
function tryLock(descriptor: number, model: string, logger: Logger): boolean {
  const { addon } = nativeKernels();
  try {
    if (!addon) throw new Error('the native addon is not in use');
    return addon.tryLockFile(descriptor);
  } catch (error) {
    logger.warn(`Cannot lock ${model}, so a second run on it is not refused: ${messageOf(error)}`);
    return true;
  }
}

function isAt(path: string, descriptor: number): boolean {
  // A double cannot tell Lustre's inode numbers apart.
  const { ino } = fstatSync(descriptor, { bigint: true });
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino === ino;
}

/** Returns the function that unlocks. */
function lock(model: string, logger: Logger): () => void {
  const path = `${model}.lock`;
  const descriptor = openSync(path, 'a');
  if (!tryLock(descriptor, model, logger)) {
    closeSync(descriptor);
    throw new Error(
      `Another run is training ${model}. Stop it first, or give this one another path with --model`,
    );
  }
  // A run that ended just now has removed the file that was opened here, and its lock guards nothing.
  if (!isAt(path, descriptor)) {
    closeSync(descriptor);
    return lock(model, logger);
  }
  return () => {
    if (isAt(path, descriptor)) rmSync(path);
    closeSync(descriptor);
  };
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
async function rehearseSave(model: string): Promise<void> {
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
  if (!model.endsWith('.npz')) throw new Error(`Option "model" must end in .npz, not "${model}"`);
  requireWritable(model, 'model');
  const unlock = lock(model, logger);
  try {
    await cleanUpAfterCrash(model);
    await rehearseSave(model);
    return await use();
  } finally {
    unlock();
  }
}

import type { Logger } from 'pino';
import { inContext, messageOf } from '../common/errors.js';

/**
 * Runs `train` beside a user's hooks and modules, whose errors may surface outside any call of theirs.
 * Node would end the process at one, without a save. Here a stray rejection is a warning, and a stray
 * exception stops training as `signal` does and is thrown after the save.
 */
export async function catchingStrayErrors<T>(
  logger: Logger,
  signal: AbortSignal,
  train: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const failing = new AbortController();
  function onStray(error: unknown, origin: NodeJS.UncaughtExceptionOrigin): void {
    if (origin === 'unhandledRejection')
      logger.warn(`A promise was rejected, and nothing waited for it: ${messageOf(error)}`);
    else failing.abort(inContext('An exception was not caught', error));
  }
  function onExit(status: number): void {
    if (status !== 0) return;
    logger.error('Error: process.exit() was called before training had ended');
    process.exitCode = 1;
  }
  // It stays, since such code may also fail between the end of training and the exit.
  process.on('uncaughtException', onStray).on('exit', onExit);
  try {
    const result = await train(AbortSignal.any([signal, failing.signal]));
    failing.signal.throwIfAborted();
    return result;
  } finally {
    process.off('exit', onExit);
  }
}

import { accessSync, constants, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Logger } from 'pino';
import { inContext, messageOf } from '../common/errors.js';
import type { Resolved } from '../config/resolve.js';
import { orNothing, realPathOf } from '../io/file-uses.js';
import { isReadOnce } from '../io/text-file.js';
import { lockFile } from '../system/file-lock.js';
import { runJob } from '../translation/jobs/job.js';
import type { translationOptions } from '../translation/options.js';
import { translate } from '../translation/translate.js';
import { withJobProgress } from './job-progress.js';
import type { loggingOptions, outputOptions } from './options.js';
import { isStream, writeLines } from './output.js';
import { untilSignal } from './signals.js';

export type TranslateDeclarations = typeof translationOptions &
  typeof outputOptions &
  typeof loggingOptions;

function hasWritableFolder(output: string): boolean {
  return orNothing(() => (accessSync(dirname(realPathOf(output)), constants.W_OK), true)) ?? false;
}

/** Returns the function that unlocks. */
function lockOutput(output: string, logger: Logger): () => void {
  let unlock: (() => void) | undefined;
  try {
    // A rename would replace even a file that is protected from writing.
    if (existsSync(output)) accessSync(output, constants.W_OK);
  } catch (error) {
    throw inContext(`Cannot write ${output}`, error);
  }
  try {
    unlock = lockFile(`${realPathOf(output)}.unfinished.lock`, (error) =>
      logger.warn(
        `Cannot lock ${output}, so a second job on it is not refused: ${messageOf(error)}`,
      ),
    );
  } catch (error) {
    const advice = 'Its folder must exist and be writable. Otherwise redirect standard output';
    throw new Error(`Cannot write ${output}: ${messageOf(error)}. ${advice}`, { cause: error });
  }
  if (unlock) return unlock;
  throw new Error(
    `Another job is writing ${output}. Stop it first, or give this one another --output`,
  );
}

function runUntilSignal(options: Resolved<TranslateDeclarations>, logger: Logger): Promise<number> {
  const { values } = options;
  return untilSignal({ sigterm: 'save-and-exit' }, logger, async (signal) => {
    try {
      await withJobProgress(values.input[0], values, logger, signal, (onProgress) =>
        runJob(options, { output: values.output, logger, signal, onProgress }),
      );
      return { interrupted: false };
    } catch (error) {
      if (!signal.aborted) throw error;
      return { interrupted: true };
    }
  });
}

/** `graphgroup translate`. From files to a file, it is a job that can be resumed. Returns the exit status. */
export async function runTranslation(
  options: Resolved<TranslateDeclarations>,
  logger: Logger,
): Promise<number | void> {
  const { input, output } = options.values;
  if (isStream(output)) return writeLines(translate(options, logger), output);
  const isJob = input.length > 0 && !input.some(isReadOnce);
  // Any other run writes in place, which needs no writable folder.
  const unlock = isJob || hasWritableFolder(output) ? lockOutput(output, logger) : undefined;
  try {
    return await (isJob
      ? runUntilSignal(options, logger)
      : writeLines(translate(options, logger), output));
  } finally {
    unlock?.();
  }
}

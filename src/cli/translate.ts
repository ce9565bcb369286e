import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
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
import { writeLines } from './output.js';
import { untilSignal } from './signals.js';

export type TranslateDeclarations = typeof translationOptions &
  typeof outputOptions &
  typeof loggingOptions;

/** Names for a stream that the shell has opened, even if on a file. */
const DESCRIPTOR = /^\/(?:dev\/(?:std(?:in|out|err)$|fd\/)|proc\/)/;

function isStream(output: string): boolean {
  if (['stdout', '-'].includes(output) || DESCRIPTOR.test(resolve(output))) return true;
  const status = orNothing(() => statSync(output));
  if (status?.isDirectory()) throw new Error(`The output ${output} is a folder. Name a file`);
  return status?.isFile() === false;
}

/** Returns the function that unlocks. */
function lockOutput(output: string, logger: Logger): () => void {
  let unlock: (() => void) | undefined;
  try {
    // A rename would replace even a file that is protected from writing.
    if (existsSync(output)) accessSync(output, constants.W_OK);
    unlock = lockFile(`${realPathOf(output)}.unfinished.lock`, (error) =>
      logger.warn(
        `Cannot lock ${output}, so a second job on it is not refused: ${messageOf(error)}`,
      ),
    );
  } catch (error) {
    throw inContext(`Cannot write ${output}`, error);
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
  const unlock = lockOutput(output, logger);
  try {
    const isJob = input.length > 0 && !input.some(isReadOnce);
    return await (isJob
      ? runUntilSignal(options, logger)
      : writeLines(translate(options, logger), output));
  } finally {
    unlock();
  }
}

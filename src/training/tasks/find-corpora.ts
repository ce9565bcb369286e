// The files of a run's corpora, ready to be read.
import type { Logger } from 'pino';
import { withCommas } from '../../common/numbers.js';
import { chooseHeldOut, SOURCES_FOR_EACH_HELD_OUT } from '../../data/hold-out.js';
import { type CorpusFiles, generalFiles, trainingFiles } from '../../data/rows.js';
import { withLanguages } from '../../data/tmx-languages.js';
import { replaceFile } from '../../io/files.js';
import { isReadOnce } from '../../io/lines.js';
import { holdsOut } from '../../validation/options.js';
import { validationFiles } from '../../validation/validators.js';
import { heldOutPaths } from '../checkpoint/paths.js';
import type { TrainingOptions } from '../options/all.js';

export interface Corpora {
  files: CorpusFiles;
  general?: CorpusFiles;
  validFiles?: CorpusFiles;
}

/** Writes validation pairs of the corpus to `paths`, one for each side. Returns the keys of their sources. */
async function holdOut(
  files: CorpusFiles,
  paths: string[],
  most: number,
  logger: Logger,
  signal?: AbortSignal,
): Promise<Set<string>> {
  const remedy = 'Give "valid-sets", or train without validation by --valid-hold-out 0';
  if (files.paths.some(isReadOnce))
    throw new Error(`No pairs can be held out of standard input or a pipe. ${remedy}`);
  const pairs = await chooseHeldOut(files, most, signal);
  if (pairs.length === 0) {
    throw new Error(
      `${files.paths[0]} has fewer than ${SOURCES_FOR_EACH_HELD_OUT} different sentences, ` +
        `too few to hold any out. ${remedy}`,
    );
  }
  for (const [side, path] of paths.entries())
    await replaceFile(path, pairs.map(({ texts }) => `${texts[side]}\n`).join(''));
  logger.info(
    `[data] Holding out ${withCommas(pairs.length)} pairs for validation, in ${paths.join(' and ')}`,
  );
  return new Set(pairs.map(({ key }) => key));
}

export async function findCorpora(
  options: TrainingOptions,
  sides: number,
  logger: Logger,
  signal?: AbortSignal,
): Promise<Corpora> {
  const training = trainingFiles(options, sides);
  const isTsv = training.paths.length < training.columns.length;
  const valid = validationFiles(options, sides, isTsv);
  const mixedIn = generalFiles(options, training);
  const files = await withLanguages(training, options.languages, logger, signal);
  // Another file's header may name the opposite direction.
  const languages = files.languages ?? options.languages;
  const general = mixedIn && (await withLanguages(mixedIn, languages, logger, signal));
  if (!holdsOut(options)) {
    const validFiles = valid && (await withLanguages(valid, languages, logger, signal));
    return { files, general, validFiles };
  }
  const paths = heldOutPaths(options.model).slice(-sides);
  const heldOut = await holdOut(files, paths, options['valid-hold-out'], logger, signal);
  return {
    files: { ...files, heldOut },
    general: general && { ...general, heldOut },
    validFiles: validationFiles({ ...options, 'valid-sets': paths }, sides, false),
  };
}

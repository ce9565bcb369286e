// The files of a run's corpora, ready to be read.
import type { Logger } from 'pino';
import { type CorpusFiles, trainingFiles } from '../../data/rows.js';
import { withLanguages } from '../../data/tmx-languages.js';
import { validationFiles } from '../../validation/validators.js';
import type { TrainingOptions } from '../options/all.js';

export interface Corpora {
  files: CorpusFiles;
  validFiles?: CorpusFiles;
}

export async function findCorpora(
  options: TrainingOptions,
  sides: number,
  logger: Logger,
  signal?: AbortSignal,
): Promise<Corpora> {
  const training = trainingFiles(options, sides);
  const valid = validationFiles(options, sides, training.paths.length < training.columns.length);
  const files = await withLanguages(training, options.languages, logger, signal);
  // Another file's header may name the opposite direction.
  const languages = files.languages ?? options.languages;
  return { files, validFiles: valid && (await withLanguages(valid, languages, logger, signal)) };
}

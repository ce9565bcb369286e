// All that a run reads and writes.
import { parse } from 'node:path';
import { type Accesses, filesNamedBy, STANDARD_INPUT } from '../config/named-files.js';
import { type FileUse, isSameFile } from '../io/file-uses.js';
import { partsOfModels } from '../models/formats/open.js';
import { holdsOut } from '../validation/options.js';
import { decoderPath } from '../models/formats/decoder-config.js';
import {
  bestPath,
  checkpointPaths,
  configPath,
  heldOutPaths,
  iterationPath,
  scriptModelPath,
} from './checkpoint/paths.js';
import { possibleVocabularies } from './tasks/find-vocabularies.js';
import { type TrainingOptions, trainingOptions } from './options/all.js';
import { modelOfSavedConfig } from './options/saved-config.js';

const ACCESSES: Accesses = {
  model: 'none',
  config: 'none',
  tempdir: 'none',
  tensorboard: 'none',
  // They may well name the model or the log, for the script to read.
  'valid-script-args': 'none',
  'valid-translation-output': { access: 'write', contents: 'text', isTemplate: true },
};

function modelFiles(options: TrainingOptions, hookNames: string[]): FileUse[] {
  const { model } = options;
  const hooks = [...hookNames, ...options['valid-hooks'].map((path) => parse(path).name)];
  const metrics = [...new Set([...options['valid-metrics'], ...hooks])];
  const alone = [
    ...(options['keep-best'] ? metrics.map((metric) => bestPath(model, metric)) : []),
    ...(metrics.includes('valid-script') ? [scriptModelPath(model)] : []),
  ];
  const iterations = options.overwrite ? [] : checkpointPaths(iterationPath(model, '{U}'));
  const use = { role: 'saved for option "model"', access: 'write' } as const;
  return [
    ...checkpointPaths(model).map((path) => ({ ...use, path })),
    ...[`${model}.lock`, ...alone, ...alone.map(decoderPath)].map((path) => ({ ...use, path })),
    ...(holdsOut(options) ? heldOutPaths(model) : []).map((path) => ({ ...use, path })),
    ...iterations.map((path) => ({ ...use, path, isTemplate: true })),
  ];
}

/** `configs` are the files that the options came from. */
export function filesOfRun(
  options: TrainingOptions,
  configs: string[],
  hookNames: string[] = [],
): FileUse[] {
  if (!options.model.endsWith('.npz'))
    throw new Error(`Option "model" must end in .npz, not "${options.model}"`);
  // A config that a save wrote is there to be replaced by the next.
  const isOwn = (file: string): boolean =>
    modelOfSavedConfig(file) !== undefined && isSameFile(file, configPath(options.model));
  const found = options.vocabs.length > 0 ? [] : possibleVocabularies(options);
  // The metric translation adds the file of translations itself, so the same file as an argument is a reference.
  const references = options['valid-script-args'].filter(
    (path) =>
      !options['valid-metrics'].includes('valid-script') &&
      isSameFile(path, options['valid-translation-output']),
  );
  return [
    ...filesNamedBy(trainingOptions, { 'valid-script-args': references }, {}),
    ...filesNamedBy(trainingOptions, options, ACCESSES),
    ...filesNamedBy(trainingOptions, { vocabs: found }, {}),
    ...filesNamedBy(trainingOptions, { config: configs.filter((file) => !isOwn(file)) }, {}),
    ...(options['train-sets'].length === 0 && options.tsv ? [STANDARD_INPUT] : []),
    ...partsOfModels([options['pretrained-model']]),
    ...modelFiles(options, hookNames),
  ];
}

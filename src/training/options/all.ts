import { type DeviceOptions, deviceOptions } from '../../backends/options.js';
import { filterKeys } from '../../common/records.js';
import { formatConfig } from '../../config/config-file.js';
import { type IdleRule, idleWhen } from '../../config/idle.js';
import { type AdaptedConfig, count, flag, list, path, type Values } from '../../config/option.js';
import { configOptions, type Raw } from '../../config/resolve.js';
import { corpusOptions, creationOptions, noSpm, tagOptions } from '../../data/options.js';
import { taskOption } from '../../marian/presets.js';
import { architectureOptions, regularizationOptions } from '../../models/transformer/options.js';
import { optimizerOptions } from '../../optimizers/options.js';
import { searchOptions } from '../../translation/options.js';
import { noSearch, validationOptions } from '../../validation/options.js';
import { checkpointOptions } from './checkpoint.js';
import { graphGroupOptions } from './graph-group.js';
import { anchoredAtModel, followModel } from './saved-config.js';
import { schedulerOptions } from './schedule.js';

const notFitted: IdleRule<{ 'mini-batch-fit': boolean }> = (run) =>
  !run['mini-batch-fit'] && 'only mini-batch-fit reads it';

/** All options of training, under the headings that the help shows. */
export const trainingSections = {
  General: {
    ...configOptions,
    task: taskOption,
    ...checkpointOptions,
    model: {
      ...checkpointOptions.model,
      adapt: (config: Raw, flags: Raw, file: string): AdaptedConfig | undefined =>
        followModel(trainingOptions, config, file, flags),
    },
    seed: count(0, 'The random seed of initial weights, shuffling and dropout. 0 picks one'),
    tensorboard: path('', 'Write event files for TensorBoard to this folder', { own: true }),
  },
  Data: {
    vocabs: list(
      path(
        '',
        'The source and target vocabulary files. A missing one is made from the corpus. Name it .spm (SentencePiece) for raw text, or .yml for text that is cut into words already. .json and plain lists are read too',
        { alias: 'v' },
      ),
    ),
    'no-spm-encode': flag(false, 'The corpus is SentencePiece pieces already', { idle: [noSpm] }),
    ...tagOptions,
    ...creationOptions,
    ...corpusOptions,
    'data-threads': count(
      0,
      'Threads that read the corpus and make its batches, which are the same for any number. 0 picks as many as the devices need',
      { max: 256 },
    ),
    'mini-batch-fit': flag(false, 'Ignore mini-batch, and fill the memory that workspace allows'),
    workspace: count(
      2048,
      "Megabytes that mini-batch-fit may fill on each device. -N means all of the device's memory but N",
      { alias: 'w', min: -Infinity, idle: [notFitted] },
    ),
  },
  Model: { ...architectureOptions, ...regularizationOptions },
  Optimizer: optimizerOptions,
  Schedule: schedulerOptions,
  Devices: {
    ...deviceOptions,
    // Marian's second value is the optimizer's, which is always float32 here.
    precision: {
      ...deviceOptions.precision,
      default: ['float32', 'float32'] as DeviceOptions['precision'],
    },
    ...graphGroupOptions,
  },
  Validation: { ...validationOptions, ...idleWhen(noSearch, searchOptions) },
};

const { General, Data, Model, Optimizer, Schedule, Devices, Validation } = trainingSections;

export const trainingOptions = {
  ...General,
  ...Data,
  ...Model,
  ...Optimizer,
  ...Schedule,
  ...Devices,
  ...Validation,
};

/** Those that mean nothing to a custom model. */
export const textOptions = {
  ...Data,
  ...Model,
  ...searchOptions,
  'valid-sets': Validation['valid-sets'],
  'valid-hold-out': Validation['valid-hold-out'],
};

export type TrainingOptions = Values<typeof trainingOptions>;

/** What one start of a run asked for, which the next must not inherit. */
const ONE_START =
  /^(task|profile|no-reload|no-optimizer-reload|no-restore-corpus|ignore-model-vocabs|valid-reset-.*)$/;

/** The text of model.npz.yml. */
export function formatSavedConfig(options: Partial<TrainingOptions>): string {
  // A resume gives the default model as an option, which must not change the file.
  const isDefault = options.model === trainingOptions.model.default;
  const lasting = filterKeys(
    options,
    (name) => !ONE_START.test(name) && !(name === 'model' && isDefault),
  );
  return formatConfig(trainingOptions, anchoredAtModel(trainingOptions, lasting));
}

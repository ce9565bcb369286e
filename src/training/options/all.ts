import { type DeviceOptions, deviceOptions } from '../../backends/options.js';
import { formatConfig } from '../../config/config-file.js';
import { type AdaptedConfig, count, flag, list, path, type Values } from '../../config/option.js';
import { checkOptions, configOptions, type Raw } from '../../config/resolve.js';
import { corpusOptions, creationOptions } from '../../data/options.js';
import { taskOption } from '../../marian/presets.js';
import { architectureOptions, regularizationOptions } from '../../models/transformer/options.js';
import { optimizerOptions } from '../../optimizers/options.js';
import { searchOptions } from '../../translation/options.js';
import { validationOptions } from '../../validation/options.js';
import { savedConfig } from '../checkpoint/read.js';
import { checkpointOptions } from './checkpoint.js';
import { graphGroupOptions } from './graph-group.js';
import { anchoredAtModel, followModel } from './saved-config.js';
import { schedulerOptions } from './schedule.js';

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
    seed: count(0, 'Decides initial weights, shuffling and dropout. 0 picks one'),
    tensorboard: path('', 'Write event files for TensorBoard to this folder', { own: true }),
  },
  Data: {
    vocabs: list(
      path(
        '',
        'The vocabularies, source and target: .yml, .json, .spm or plain lists. Missing ones are made',
        {
          alias: 'v',
        },
      ),
    ),
    'no-spm-encode': flag(false, 'The corpus is SentencePiece pieces already'),
    ...creationOptions,
    ...corpusOptions,
    'mini-batch-fit': flag(false, 'Make each job as large as fits in the workspace instead'),
    workspace: count(
      2048,
      "Megabytes of each device's working memory for mini-batch-fit. Below 0, all but that many",
      {
        alias: 'w',
        min: -Infinity,
      },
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
  Validation: { ...validationOptions, ...searchOptions },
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
  'valid-metrics': Validation['valid-metrics'],
};

export type TrainingOptions = Values<typeof trainingOptions>;

/** As in Marian, a run that is resumed without a config has the one that it saved. */
export function withSavedConfig(raw: Raw): Raw {
  const { model = checkpointOptions.model.default, 'no-reload': afresh } = checkOptions(
    checkpointOptions,
    raw,
  );
  const saved = !afresh && raw.config === undefined && savedConfig(model);
  return saved ? { ...raw, model, config: [saved] } : raw;
}

/** What one start of a run asked for, which the next must not inherit. */
const ONE_START =
  /^(task|profile|no-reload|no-optimizer-reload|no-restore-corpus|ignore-model-vocabs|valid-reset-.*)$/;

/** The text of model.npz.yml. */
export function formatSavedConfig(options: Partial<TrainingOptions>): string {
  // A resume gives the default model as an option, which must not change the file.
  const lasting = Object.entries(options).filter(
    ([name, value]) =>
      !ONE_START.test(name) && !(name === 'model' && value === trainingOptions.model.default),
  );
  return formatConfig(
    trainingOptions,
    anchoredAtModel(trainingOptions, Object.fromEntries(lasting)),
  );
}

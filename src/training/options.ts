import { deviceOptions } from '../backends/options.js';
import { count, list, path, type Values } from '../config/option.js';
import { configOptions } from '../config/resolve.js';
import { corpusOptions } from '../data/corpus.js';
import { architectureOptions, regularizationOptions } from '../models/transformer/options.js';
import { optimizerOptions } from '../optimizers/options.js';
import { searchOptions } from '../translation/options.js';
import { validationOptions } from '../validation/validators.js';
import { checkpointOptions } from './checkpoint.js';
import { graphGroupOptions } from './graph-group.js';
import { schedulerOptions } from './scheduler.js';

/** All options of training, under the headings that the help shows. */
export const trainingSections = {
  General: {
    ...configOptions,
    ...checkpointOptions,
    seed: count(0, 'Decides initial weights, shuffling and dropout. 0 picks one'),
  },
  Data: {
    vocabs: list(
      path('', 'The vocabularies: source and target. Missing ones are made from the corpus', {
        alias: 'v',
      }),
    ),
    ...corpusOptions,
  },
  Model: { ...architectureOptions, ...regularizationOptions },
  Optimizer: optimizerOptions,
  Schedule: schedulerOptions,
  Devices: { ...deviceOptions, ...graphGroupOptions },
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

export type TrainingOptions = Values<typeof trainingOptions>;

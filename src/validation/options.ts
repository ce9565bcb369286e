import { choice, count, flag, list, path, real, type Values } from '../config/option.js';
import { COST_TYPES } from '../models/cost.js';

/** Those that translate the validation corpus. */
export const TEXT_METRICS = [
  'bleu',
  'bleu-detok',
  'bleu-segmented',
  'chrf',
  'translation',
] as const;
export const METRICS = [...COST_TYPES, ...TEXT_METRICS, 'valid-script'] as const;

export type Metric = (typeof METRICS)[number];

export const validationOptions = {
  'valid-sets': list(path('', 'The validation corpus, in the form of the training corpus')),
  'valid-metrics': list<Metric>(choice(METRICS, 'bleu', 'What validation measures'), [
    'cross-entropy',
  ]),
  'valid-mini-batch': count(32, 'Sentences in a validation batch', { min: 1 }),
  'valid-max-length': count(1000, 'Cut longer validation sentences to this length', { min: 2 }),
  'valid-script-path': path(
    '',
    'A command that prints a score, for the metrics translation and valid-script',
  ),
  'valid-script-args': list(
    path('', 'Its arguments. For translation, the file of translations follows'),
  ),
  'valid-translation-output': path(
    '',
    'Keep the translations in this file. {E}, {U}, {B} and {T} stand for the epoch, updates, batches of this epoch and target words',
  ),
  'valid-hooks': {
    ...list(
      path(
        '',
        'JavaScript modules whose default export gives a score. Each is a metric, named after its file',
      ),
    ),
    own: true,
  },
  'valid-timeout': count(
    7200,
    'Give up a script or a hook that takes more seconds than this for one score. 0 never does',
    { own: true },
  ),
  'valid-async': flag(
    false,
    'Validate a copy of the weights on one more worker, while training goes on',
    { own: true },
  ),
  'keep-best': flag(false, 'Save the best model by each metric as model.npz.best-METRIC.npz'),
  'early-stopping': count(10, 'Stop after this many validations without a new best. 0 never does'),
  'early-stopping-on': choice(
    ['first', 'all', 'any'],
    'first',
    'Which metrics must stall that long',
  ),
  'early-stopping-epsilon': list(
    real(
      0,
      'For each metric, a gain that still counts as a stall. The last value serves for the rest',
    ),
    [0],
  ),
  'valid-reset-stalled': flag(false, 'On resuming, forget how long the metrics have stalled'),
  'valid-reset-all': flag(false, 'On resuming, forget their best values too'),
};

export type ValidationOptions = Values<typeof validationOptions>;

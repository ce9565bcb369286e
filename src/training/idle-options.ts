import { kindOf } from '../data/vocabulary-files.js';
import { isRecurrent, sideCount } from '../models/transformer/options.js';
import { paramCount } from '../optimizers/optimizer.js';
import { type TrainingOptions, trainingOptions } from './options.js';

type Name = keyof TrainingOptions;

/** Lines for the log, on options that were changed but that the other options leave without effect. */
export function idleOptions(options: TrainingOptions, given: Partial<TrainingOptions>): string[] {
  const params = paramCount(options);
  const rules: [isIdle: boolean, names: Name[], reason: string][] = [
    [!options['mini-batch-fit'], ['workspace'], 'only mini-batch-fit reads it'],
    [options['mini-batch-fit'], ['mini-batch-words'], 'mini-batch-fit sizes the batches'],
    [
      options['sync-sgd'],
      ['async-accumulate', 'async-lookahead', 'max-staleness'],
      'training is synchronous',
    ],
    [
      !isRecurrent(options),
      ['dec-cell', 'layer-normalization', 'dropout-rnn', 'transformer-rnn-projection'],
      'only an SSRU decoder reads it',
    ],
    [
      sideCount(options) === 1,
      ['enc-depth', 'dropout-src', 'embedding-fix-src'],
      'a language model has no encoder',
    ],
    [
      options['optimizer-params'].length > params,
      ['optimizer-params'],
      `${options.optimizer} reads only the first ${params}`,
    ],
    [
      !options.vocabs.some((path) => kindOf(path) === 'spm'),
      ['no-spm-encode', 'sentencepiece-options'],
      'no vocabulary is a .spm',
    ],
    [
      options['valid-sets'].length === 0 && !options['valid-metrics'].includes('valid-script'),
      [
        'valid-metrics',
        'valid-script-path',
        'valid-translation-output',
        'keep-best',
        'early-stopping',
      ],
      'there are no valid-sets',
    ],
  ];
  const isChanged = (name: Name): boolean =>
    name in given &&
    (name === 'workspace' || String(given[name]) !== String(trainingOptions[name].default));
  return rules.flatMap(([isIdle, names, reason]) => {
    const idle = isIdle ? names.filter(isChanged) : [];
    return idle.length > 0 ? `No effect from ${idle.join(', ')}: ${reason}` : [];
  });
}

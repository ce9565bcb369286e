// Lines for the log, on options that were changed but that the rest of the run leaves without effect.
import { existsSync } from 'node:fs';
import { durationOf } from '../../config/duration.js';
import { kindOf } from '../../data/vocabulary-files.js';
import { isStandardInput } from '../../io/lines.js';
import { isRecurrent, sideCount } from '../../models/transformer/architecture.js';
import { feedForwardWidths } from '../../models/transformer/parameters.js';
import { RULES } from '../../optimizers/rules/registry.js';
import { searchOptions } from '../../translation/options.js';
import { validationOptions } from '../../validation/options.js';
import { translates } from '../../validation/validators.js';
import { textOptions, type TrainingOptions, trainingOptions } from './all.js';

type Name = keyof TrainingOptions;
type Rule = [isIdle: boolean, names: Name[], reason: string];

/** What the options alone do not tell of a run. */
export interface Circumstances {
  resumes: boolean;
  /** Whether a pretrained model has every tensor. */
  isAllPretrained: boolean;
  /** The built-in metrics that are measured. */
  metrics: string[];
  /** The names of the validation hooks, from modules and from the API. */
  hooks: string[];
  gpus: number;
  /** Those of all ranks. */
  devices: number;
}

const isZero = (duration: string): boolean => durationOf(duration).amount === 0;

function startRules(options: TrainingOptions, run: Circumstances): Rule[] {
  const { model } = options;
  const initial: Name[] = ['weight-init', 'transformer-depth-scaling'];
  const ignoring: Name[] = ['ignore-model-config', 'ignore-model-vocabs'];
  return [
    [run.resumes, ['pretrained-model', ...initial], `training resumes from ${model}`],
    [run.isAllPretrained, initial, 'the pretrained model has every tensor'],
    [!existsSync(model), ['no-reload'], `there is no ${model} yet`],
    [
      !run.resumes,
      [
        'no-optimizer-reload',
        'no-restore-corpus',
        'valid-reset-stalled',
        'valid-reset-all',
        'lr-warmup-at-reload',
        ...(options['pretrained-model'] ? [] : ignoring),
      ],
      'no checkpoint is resumed',
    ],
    [options['model-module'] !== '', ignoring, 'a custom model stores only its tensors'],
    [options.overwrite, ['overwrite-checkpoint'], 'overwrite keeps no earlier saves'],
    [isZero(options['save-freq']), ['overwrite', 'overwrite-checkpoint'], 'save-freq is 0'],
  ];
}

function deviceRules(options: TrainingOptions, run: Circumstances): Rule[] {
  // A lone GPU with several jobs an update works on while the update is applied.
  const jobs = options['async-accumulate'] || (options['optimizer-offload'] ? 2 : 1);
  const canBeLate = run.devices > 1 || (run.gpus > 0 && jobs > 1);
  return [
    [
      options['sync-sgd'],
      ['async-accumulate', 'async-lookahead', 'max-staleness'],
      'training is synchronous',
    ],
    [!canBeLate, ['async-lookahead', 'max-staleness'], 'on one device no gradient is late'],
    [options['max-staleness'] === 0, ['async-lookahead'], 'max-staleness is 0'],
    [run.gpus === 0, ['optimizer-offload'], 'there is no GPU'],
  ];
}

function scheduleRules(options: TrainingOptions): Rule[] {
  const params = RULES[options.optimizer].params.length;
  return [
    [options.optimizer !== 'adam', ['adam-moments'], `the optimizer is ${options.optimizer}`],
    [
      options['optimizer-params'].length > params,
      ['optimizer-params'],
      `${options.optimizer} reads only the first ${params}`,
    ],
    [
      ![options, ...options['parameter-groups']].some(({ optimizer }) => optimizer === 'adagrad'),
      ['adagrad-initial-sum'],
      'no tensor has adagrad',
    ],
    [
      options['lr-decay'] === 0,
      [
        'lr-decay-strategy',
        'lr-decay-start',
        'lr-decay-freq',
        'lr-decay-reset-optimizer',
        'lr-decay-repeat-warmup',
      ],
      'lr-decay is 0',
    ],
    [
      options['lr-decay-strategy'] !== 'batches',
      ['lr-decay-freq'],
      'only the strategy batches reads it',
    ],
    [
      isZero(options['lr-warmup']),
      ['lr-warmup-start-rate', 'lr-warmup-cycle', 'lr-warmup-at-reload', 'lr-decay-repeat-warmup'],
      'lr-warmup is 0',
    ],
    [options['cost-type'] !== 'ce-sum', ['disp-label-counts'], 'cost-type is not ce-sum'],
  ];
}

function validationRules(options: TrainingOptions, { metrics, hooks }: Circumstances): Rule[] {
  const isOff = isZero(options['valid-freq']);
  const count = isOff ? 0 : metrics.length + hooks.length;
  const strategy = options['lr-decay-strategy'];
  const all = Object.keys(validationOptions) as Name[];
  if (strategy === 'stalled') all.push('lr-decay', 'lr-decay-strategy', 'lr-decay-start');
  const hasSets = options['valid-sets'].length > 0 && !options['model-module'];
  const readsSets = metrics.some((metric) => metric !== 'valid-script');
  const hooksTranslate = count > 0 && hooks.length > 0 && !options['model-module'];
  const script: Name[] = ['valid-script-path', 'valid-script-args'];
  return [
    [isOff, all, 'valid-freq is 0'],
    [!isOff && count === 0, ['valid-freq', ...all], 'there are no valid-sets and no hooks'],
    [
      !hasSets && options['valid-metrics'].some((metric) => metric !== 'valid-script'),
      ['valid-metrics'],
      'there are no valid-sets',
    ],
    [!readsSets, ['valid-sets'], 'no metric reads them'],
    [
      !readsSets && !hooksTranslate,
      ['valid-mini-batch', 'valid-max-length'],
      'no metric reads valid-sets',
    ],
    [!metrics.some(translates), ['valid-translation-output'], 'no metric translates'],
    [
      !metrics.some(translates) && !hooksTranslate,
      Object.keys(searchOptions) as Name[],
      'no metric translates. Only the decoder config has it',
    ],
    [
      !metrics.includes('translation') && !metrics.includes('valid-script'),
      script,
      'only the metrics translation and valid-script run a script',
    ],
    [!options['valid-script-path'], script, 'there is no valid-script-path'],
    [count === 1, ['early-stopping-on'], 'there is only one metric'],
    [
      options['early-stopping'] === 0 && !(options['lr-decay'] > 0 && strategy.includes('stalled')),
      ['early-stopping-on'],
      'early-stopping is 0',
    ],
  ];
}

function dataRules(options: TrainingOptions): Rule[] {
  const types = options['input-types'];
  const isStream =
    options['train-sets'].length === 0 || options['train-sets'].some(isStandardInput);
  return [
    [!options['mini-batch-fit'], ['workspace'], 'only mini-batch-fit reads it'],
    [options['mini-batch-fit'], ['mini-batch-words'], 'mini-batch-fit sizes the batches'],
    [options.shuffle !== 'none', ['no-shuffle'], `shuffle is ${options.shuffle}`],
    [
      isStream && options.shuffle !== 'data',
      ['shuffle-in-ram'],
      'standard input is trained on as it arrives',
    ],
    [
      !options.vocabs.some((path) => kindOf(path) === 'spm'),
      ['no-spm-encode'],
      'no vocabulary is a .spm',
    ],
    [
      !options['data-weighting'] && !types.includes('weight'),
      ['data-weighting-type'],
      'there is no data-weighting',
    ],
    [
      ['', 'none'].includes(options['guided-alignment']) && !types.includes('alignment'),
      ['guided-alignment-weight'],
      'there is no guided-alignment',
    ],
  ];
}

function modelRules(options: TrainingOptions): Rule[] {
  const steps = [
    options['transformer-preprocess'],
    options['transformer-postprocess'],
    options['transformer-postprocess-emb'],
    options['transformer-postprocess-top'],
  ];
  const isShallow = (stack: 'encoder' | 'decoder'): boolean =>
    feedForwardWidths(options, stack).length === 2;
  return [
    [
      !isRecurrent(options),
      ['dec-cell', 'layer-normalization', 'dropout-rnn', 'transformer-rnn-projection'],
      'only an SSRU decoder reads it',
    ],
    [
      sideCount(options) === 1,
      ['enc-depth', 'dropout-src', 'embedding-fix-src', 'transformer-guided-alignment-layer'],
      'a language model has no encoder',
    ],
    [!steps.join('').includes('d'), ['transformer-dropout'], 'the model has no d step'],
    [
      isShallow('decoder') && (sideCount(options) === 1 || isShallow('encoder')),
      [
        'transformer-dim-ffn',
        'transformer-decoder-dim-ffn',
        'transformer-ffn-activation',
        'transformer-dropout-ffn',
      ],
      'each feed-forward block is one matrix',
    ],
  ];
}

/** Each option is named once, for the first rule that it falls under. */
function notesOn(rules: Rule[], given: Partial<TrainingOptions>): string[] {
  const changed = new Set(
    (Object.keys(given) as Name[]).filter(
      (name) =>
        name === 'workspace' || String(given[name]) !== String(trainingOptions[name].default),
    ),
  );
  return rules.flatMap(([isIdle, names, reason]) => {
    const idle = isIdle ? names.filter((name) => changed.delete(name)) : [];
    return idle.length > 0 ? `No effect from ${idle.join(', ')}: ${reason}` : [];
  });
}

export function idleOptions(
  options: TrainingOptions,
  given: Partial<TrainingOptions>,
  run: Circumstances,
): string[] {
  const rules = [
    ...startRules(options, run),
    ...deviceRules(options, run),
    ...scheduleRules(options),
    ...validationRules(options, run),
    ...dataRules(options),
    ...modelRules(options),
  ];
  // A custom model has named all options for text already.
  const unnamed = Object.entries(given).filter(
    ([name]) => !(options['model-module'] && name in textOptions),
  );
  const notes = notesOn(rules, Object.fromEntries(unnamed));
  if (run.hooks.length > options['valid-hooks'].length && isZero(options['valid-freq']))
    notes.push(`No effect from the hooks ${run.hooks.join(', ')}: valid-freq is 0`);
  return notes;
}

/** `created` are the vocabularies that this run has made. */
export function idleVocabularyOptions(
  options: TrainingOptions,
  given: Partial<TrainingOptions>,
  created: string[],
): string[] {
  const isOverruled = (path: string, side: number): boolean =>
    kindOf(path) === 'spm' &&
    ![0, options['dim-vocabs'][side]].includes(given['dim-vocabs']?.[side] ?? 0);
  const overruled = options.vocabs.find(isOverruled);
  const rules: Rule[] = [
    [
      !created.some((path) => kindOf(path) === 'spm'),
      ['sentencepiece-options', 'sentencepiece-max-lines'],
      'no .spm is trained',
    ],
    [overruled !== undefined, ['dim-vocabs'], `${overruled} has a size of its own`],
  ];
  return notesOn(rules, given);
}

import { durationOf } from '../config/duration.js';
import { type Circumstances, type IdleRule, idleWhen } from '../config/idle.js';
import { choice, count, flag, list, path, real, text, type Values } from '../config/option.js';
import { checkOptions } from '../config/resolve.js';
import { COST_TYPES } from '../models/cost.js';
import { notResumed } from '../models/options.js';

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

interface Run extends ValidationOptions, Circumstances {
  'model-module': string;
  'valid-freq': string;
  'lr-decay': number;
  'lr-decay-strategy': string;
}
type Rule = IdleRule<Run>;

/** `valid-metrics` of a Transformer. A custom model's are known only once it is made. */
export function builtInMetrics(options: Pick<ValidationOptions, 'valid-metrics'>): Metric[] {
  const known = { 'valid-metrics': list(choice(METRICS, 'bleu', '')) };
  return checkOptions(known, options)['valid-metrics']!;
}

const isOff = (run: Pick<Run, 'valid-freq'>): boolean => durationOf(run['valid-freq']).amount === 0;
const metricCount = (run: Run): number => run.metrics.length + run.hooks.length;
const readsSets = (metric: string): boolean => metric !== 'valid-script';
const hooksTranslate = (run: Run): boolean =>
  !isOff(run) && run.hooks.length > 0 && !run['model-module'];

/** Whether the validation pairs come from the training corpus. */
export function holdsOut(run: ValidationOptions & Pick<Run, 'valid-freq'>): boolean {
  return run['valid-hold-out'] > 0 && run['valid-sets'].length === 0 && !isOff(run);
}

export const noMetrics: Rule = (run) =>
  !isOff(run) &&
  metricCount(run) === 0 &&
  (run['model-module']
    ? 'there is no validationData and no hook'
    : 'there are no valid-sets and no hooks');
const noValidation: Rule = (run) => (isOff(run) ? 'valid-freq is 0' : noMetrics(run));
export const noStalls: Rule = (run) => run['lr-decay-strategy'] === 'stalled' && noValidation(run);
const noSets: Rule = (run) =>
  run['model-module']
    ? run.metrics.length === 0 && 'there is no validationData'
    : run['valid-sets'].length === 0 &&
      !holdsOut(run) &&
      run['valid-metrics'].some(readsSets) &&
      'there are no valid-sets';
const setsGiven: Rule = (run) => run['valid-sets'].length > 0 && 'valid-sets are given';
const setsUnread: Rule = (run) => !run.metrics.some(readsSets) && 'no metric reads them';
const noSentences: Rule = (run) =>
  (setsUnread(run) || run['model-module'] !== '') &&
  !hooksTranslate(run) &&
  'no metric reads valid-sets';
const noTranslations: Rule = (run) =>
  !TEXT_METRICS.some((metric) => run.metrics.includes(metric)) && 'no metric translates';
export const noSearch: Rule = (run) =>
  noTranslations(run) &&
  !hooksTranslate(run) &&
  'no metric translates. Only the decoder config has it';
const noScript: Rule = (run) =>
  run.metrics.includes('translation') || run.metrics.includes('valid-script')
    ? !run['valid-script-path'] && 'there is no valid-script-path'
    : 'only the metrics translation and valid-script run a script';
const oneMetric: Rule = (run) => metricCount(run) === 1 && 'there is only one metric';
const stallsUnread: Rule = (run) =>
  run['early-stopping'] === 0 &&
  !(run['lr-decay'] > 0 && run['lr-decay-strategy'].includes('stalled')) &&
  'early-stopping is 0';

const measuringOptions = {
  'valid-sets': list(path('', 'Held-out text, in the form of train-sets', { idle: [setsUnread] })),
  'valid-hold-out': count(
    0,
    'Without valid-sets, validate on this many pairs of train-sets, but at most a tenth of them. Their sources are never trained on',
    { own: true, max: 100_000, idle: [setsGiven] },
  ),
  'valid-metrics': list(
    text(
      'bleu',
      'What validation measures: a cost, as in cost-type; BLEU or chrF of the translated valid-sets; or what valid-script-path prints, for those translations (translation) or for the model saved as model.npz.dev.npz (valid-script). For a custom model: loss and its compiled metrics, by default all',
      { idle: [noSets] },
    ),
    ['cross-entropy'],
  ),
  ...idleWhen(noSentences, {
    'valid-mini-batch': count(32, 'Sentences in a validation batch', { min: 1 }),
    'valid-max-length': count(1000, 'Cut validation sentences to this many tokens', { min: 2 }),
  }),
  ...idleWhen(noScript, {
    'valid-script-path': path(
      '',
      'The command for the metrics translation and valid-script. It prints one number, and higher is better',
    ),
    'valid-script-args': list(
      path(
        '',
        'Arguments for valid-script-path. The metric translation adds the file of translations as the last',
      ),
    ),
  }),
  'valid-translation-output': path(
    '',
    'Keep the translations of valid-sets in this file. In its name, {E}, {U}, {B} and {T} stand for the epoch, updates, batches of this epoch and target words',
    { idle: [noTranslations] },
  ),
  'valid-hooks': list(
    path('', 'More metrics: JavaScript modules whose default export returns a score', {
      own: true,
    }),
  ),
  'valid-timeout': count(7200, 'Seconds that a script or hook may take, unless 0', { own: true }),
  'valid-async': flag(false, 'Go on training while one more worker validates', { own: true }),
  'keep-best': flag(false, 'Save the best model by each metric as model.npz.best-METRIC.npz'),
  'early-stopping': count(
    10,
    'Stop after this many stalls: validations in a row with no new best. 0 never stops',
  ),
  'early-stopping-on': choice(
    ['first', 'all', 'any'],
    'first',
    'Which of the metrics must reach early-stopping stalls for training to stop',
    { idle: [oneMetric, stallsUnread] },
  ),
  'early-stopping-epsilon': list(
    real(0, 'For each metric, the largest gain that is still a stall. The last value repeats'),
    [0],
  ),
};

const resettingOptions = {
  'valid-reset-stalled': flag(false, 'On resuming, set the count of stalls back to 0'),
  'valid-reset-all': flag(false, "On resuming, forget the stalls and each metric's best value"),
};

export const validationOptions = {
  ...idleWhen(noValidation, measuringOptions),
  ...idleWhen(notResumed, idleWhen(noValidation, resettingOptions)),
};

export type ValidationOptions = Values<typeof validationOptions>;

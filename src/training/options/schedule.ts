import { choice, count, duration, flag, list, real } from '../../config/option.js';
import { COST_TYPES } from '../../models/cost.js';
import { learningRateOptions } from '../../optimizers/options.js';

export const rateDecayOptions = {
  'lr-decay': real(0, 'Multiply the rate by this whenever the strategy says so. 0 never does'),
  'lr-decay-strategy': choice(
    ['epoch', 'batches', 'stalled', 'epoch+batches', 'epoch+stalled'],
    'epoch+stalled',
    'Decay at each epoch, every lr-decay-freq updates, or at every so many stalls. Those with + decay at each epoch once either count is reached',
  ),
  'lr-decay-start': list(
    count(0, "The count at which each of the strategy's parts begins"),
    [10, 1],
    2,
  ),
  'lr-decay-freq': count(50_000, 'Updates between two decays, for the strategy batches'),
  'lr-decay-reset-optimizer': flag(false, 'At each decay, forget past gradients'),
  'lr-decay-repeat-warmup': flag(false, 'At each decay, warm up again'),
  'lr-warmup-cycle': flag(false, 'Start the warm-up again whenever it ends'),
  'lr-warmup-at-reload': flag(false, 'Warm up again on resuming'),
};

export const displayOptions = {
  'disp-freq': duration('1000u', 'How often to log the cost'),
  'disp-first': count(0, 'Also log each of this many first updates'),
  'cost-type': choice(COST_TYPES, 'ce-sum', 'How the log shows the cost. Training is the same'),
  'disp-label-counts': flag(true, 'With ce-sum, show the cost per word and the counts of words'),
  'lr-report': flag(false, 'Log the learning rate'),
  'gradient-norm-average-window': count(100, 'Updates that the logged gNorm averages', { min: 1 }),
};

export const schedulerOptions = {
  after: duration('0e', 'Stop after this long, or at the first of several, as in 10e,5000u', {
    alias: 'a',
    several: true,
  }),
  'after-epochs': count(0, 'Also stop after this many epochs', { alias: 'e' }),
  'after-batches': count(0, 'Also stop after this many updates'),
  'save-freq': duration('10000u', 'How often to save a checkpoint'),
  'valid-freq': duration(
    '10000u',
    'How often to validate. It is also done at the end, unless this is 0',
  ),
  ...learningRateOptions,
  ...rateDecayOptions,
  ...displayOptions,
};

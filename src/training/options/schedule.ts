import { type IdleRule, idleWhen } from '../../config/idle.js';
import { choice, count, duration, flag, list, real, type Values } from '../../config/option.js';
import { COST_TYPES } from '../../models/cost.js';
import { notResumed } from '../../models/options.js';
import { learningRateOptions, noWarmup } from '../../optimizers/options.js';
import { noMetrics, noStalls } from '../../validation/options.js';

interface Run extends Values<typeof schedulerOptions> {}
type Rule = IdleRule<Run>;

const noDecay: Rule = (run) => run['lr-decay'] === 0 && 'lr-decay is 0';
const notByBatches: Rule = (run) =>
  run['lr-decay-strategy'] !== 'batches' && 'only the strategy batches reads it';
const notSummed: Rule = (run) => run['cost-type'] !== 'ce-sum' && 'cost-type is not ce-sum';

export const rateDecayOptions = {
  'lr-decay': real(
    0,
    'Multiply the learning rate by this, such as 0.5, whenever lr-decay-strategy says so. 0 turns it off',
    { idle: [noStalls] },
  ),
  ...idleWhen(noDecay, {
    'lr-decay-strategy': choice(
      ['epoch', 'batches', 'stalled', 'epoch+batches', 'epoch+stalled'],
      'epoch+stalled',
      'When lr-decay applies, with N from lr-decay-start. epoch: at each epoch from epoch N. batches: every lr-decay-freq updates from update N. stalled: after every N validations without a new best. With a +: at each epoch, once either part has reached its N',
      { idle: [noStalls] },
    ),
    'lr-decay-start': list(
      count(0, 'When decay starts: N in lr-decay-strategy, one for each part', {
        idle: [noStalls],
      }),
      [10, 1],
      2,
    ),
    'lr-decay-freq': count(50_000, 'Updates between two decays, for the strategy batches', {
      idle: [notByBatches],
    }),
    'lr-decay-reset-optimizer': flag(false, 'At each decay, the optimizer forgets past gradients'),
    'lr-decay-repeat-warmup': flag(false, 'At each decay, warm up again', { idle: [noWarmup] }),
  }),
  'lr-warmup-cycle': flag(false, 'Start the warm-up again whenever it ends', { idle: [noWarmup] }),
  'lr-warmup-at-reload': flag(false, 'Warm up again on resuming', { idle: [notResumed, noWarmup] }),
};

export const displayOptions = {
  'disp-freq': duration('1000u', 'How often to log the cost, which is the training loss'),
  'disp-first': count(0, 'Also log the cost after each of the first N updates'),
  'cost-type': choice(
    COST_TYPES,
    'ce-sum',
    'How the log shows the cross-entropy: summed (ce-sum), per sentence (ce-mean, cross-entropy), per target word (ce-mean-words), or e to the power of that (perplexity). Training is the same',
  ),
  'disp-label-counts': flag(true, 'With ce-sum, show the cost per word and the counts of words', {
    idle: [notSummed],
  }),
  'lr-report': flag(false, 'Log the learning rate beside the cost'),
  'gradient-norm-average-window': count(100, 'Updates that the logged gNorm averages', { min: 1 }),
};

export const schedulerOptions = {
  after: duration('0e', 'Stop after this long. 0 sets no limit. Of 10e,5000u the earlier counts', {
    alias: 'a',
    several: true,
  }),
  'after-epochs': count(0, 'Also stop after this many epochs. 0 sets no limit', { alias: 'e' }),
  'after-batches': count(0, 'Also stop after this many updates. 0 sets no limit'),
  'save-freq': duration('10000u', 'How often to save a checkpoint. 0 saves only at the end'),
  'valid-freq': duration('10000u', 'How often to validate, and at the end too. 0 means never', {
    idle: [noMetrics],
  }),
  ...learningRateOptions,
  ...rateDecayOptions,
  ...displayOptions,
};

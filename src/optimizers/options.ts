import { durationOf } from '../config/duration.js';
import type { IdleRule } from '../config/idle.js';
import { choice, count, duration, flag, list, real, type Values } from '../config/option.js';
import { parameterGroupsOption } from './parameter-groups.js';
import { RULE_NAMES } from './rules/registry.js';

interface Run extends OptimizerOptions, LearningRateOptions {
  /** How many values of `optimizer-params` the optimizer reads. */
  paramCount: number;
}
type Rule = IdleRule<Run>;

const notAdam: Rule = ({ optimizer }) => optimizer !== 'adam' && `the optimizer is ${optimizer}`;
const extraParams: Rule = ({ optimizer, paramCount, 'optimizer-params': params }) =>
  params.length > paramCount && `${optimizer} reads only the first ${paramCount}`;
const noTensorHas =
  (name: string): Rule =>
  (run) =>
    ![run, ...run['parameter-groups']].some(({ optimizer }) => optimizer === name) &&
    `no tensor has ${name}`;
const noBits: Rule = (run) => run['quantize-bits'] === 0 && 'only quantize-bits reads it';
export const noWarmup: Rule = (run) =>
  durationOf(run['lr-warmup']).amount === 0 && 'lr-warmup is 0';

const bitsOption = count(
  0,
  'Train, validate and save the weights rounded to this many bits, such as 8, so that the model loses less to 8-bit translation. They are still stored as float32. 0 turns it off',
  { max: 32 },
);

export const optimizerOptions = {
  optimizer: choice(
    RULE_NAMES,
    'adam',
    'The update rule. muon trains the hidden matrices by Muon and the rest by Adam, and needs fewer updates',
    { alias: 'o' },
  ),
  'optimizer-params': list(
    real(
      0,
      "The optimizer's constants, in order. Adam, also beside Muon: beta1, beta2, epsilon and weight decay (0.9 0.999 1e-8 0 unless given; 0.9 0.98 1e-9 is usual for Transformers). Adagrad: epsilon (1e-8). momentum and nesterov: the momentum (0.9). Both forms of RMSProp: rho, momentum and epsilon (0.9 0 1e-7). Adamax: beta1, beta2, epsilon and the decay of the rate (0.9 0.999 1e-7 0). Adadelta: rho and epsilon (0.95 1e-7)",
      { idle: [extraParams] },
    ),
    [],
    4,
  ),
  'adagrad-initial-sum': real(0, "What Adagrad's sum of squared gradients starts from", {
    own: true,
    idle: [noTensorHas('adagrad')],
  }),
  'muon-momentum': real(0.95, "The share of Muon's momentum that each update keeps", {
    below: 1,
    own: true,
    idle: [noTensorHas('muon')],
  }),
  'adam-moments': choice(
    ['float32', 'bfloat16'],
    'float32',
    "The number format of Adam's two running averages for each weight. bfloat16 halves their memory",
    { own: true, idle: [notAdam] },
  ),
  'parameter-groups': parameterGroupsOption,
  'clip-norm': real(1, 'Scale the gradient down to this L2 norm if it is larger. 0 turns that off'),
  'normalize-gradient': flag(false, 'Divide the gradient by the target tokens of its update'),
  'exponential-smoothing': real(
    0,
    'Validate and save a moving average of the weights. Each update moves the average this share of the way to the weights. 0 turns it off, and 0.0001 is usual',
    { max: 1, implicit: 1e-4 },
  ),
  'quantize-bits': {
    ...bitsOption,
    // One bit would hold the sign, and leave no level but zero.
    parse: (value: unknown) =>
      bitsOption.parse(value) === 1 ? undefined : bitsOption.parse(value),
    expected: '0, or a whole number from 2 to 32',
  },
  'quantize-biases': flag(false, 'Also round the biases and the scales of normalisation', {
    idle: [noBits],
  }),
  'quantize-log-based': flag(
    false,
    'Round to powers of two, not to evenly spaced values. It does not suit 8-bit translation',
    { idle: [noBits] },
  ),
  'quantize-optimization-steps': count(
    0,
    "Fit each tensor's scale to its weights this many times. With 0 the scale is the largest weight",
    { max: 100, idle: [noBits] },
  ),
};

export const learningRateOptions = {
  'learn-rate': real(0.0001, 'The learning rate, before warm-up and decay apply', { alias: 'l' }),
  'lr-warmup': duration('0', 'Raise the rate evenly to learn-rate for this long, such as 4000u'),
  'lr-warmup-start-rate': real(0, 'The rate at the start of the warm-up', { idle: [noWarmup] }),
  'lr-cooldown': real(
    0,
    'Lower the learning rate evenly to zero over this last share of the run, such as 0.7. The run needs an end, from "after"',
    { max: 1, own: true },
  ),
  'lr-decay-inv-sqrt': list(
    duration(
      '0',
      'After this length N, multiply the learning rate by sqrt(N / length so far). N is usually lr-warmup, and 0 turns it off. A second value moves the start of the same curve there',
    ),
    ['0'],
    2,
  ),
};

export type OptimizerOptions = Values<typeof optimizerOptions>;
export type LearningRateOptions = Values<typeof learningRateOptions>;

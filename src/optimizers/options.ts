import { choice, duration, flag, list, real, type Values } from '../config/option.js';
import { parameterGroupsOption } from './parameter-groups.js';
import { RULE_NAMES } from './rules/registry.js';

export const optimizerOptions = {
  optimizer: choice(RULE_NAMES, 'adam', 'The update rule', { alias: 'o' }),
  'optimizer-params': list(
    real(
      0,
      'Adam: beta1, beta2, epsilon, weight decay (0.9 0.999 1e-8 0). Adagrad: epsilon (1e-8)',
    ),
    [],
    4,
  ),
  'adagrad-initial-sum': real(0, "What Adagrad's sum of squared gradients starts from", {
    own: true,
  }),
  'adam-moments': choice(
    ['float32', 'bfloat16'],
    'float32',
    "How Adam's two moments are kept. bfloat16 halves their memory",
    { own: true },
  ),
  'parameter-groups': parameterGroupsOption,
  'clip-norm': real(1, 'Scale the gradient down to this norm when it is larger. 0 turns that off'),
  'normalize-gradient': flag(false, 'Divide the gradient by the target words of its update'),
  'exponential-smoothing': real(
    0,
    'Validate and save a moving average of the weights, which moves by this share each update',
    { max: 1, implicit: 1e-4 },
  ),
};

export const learningRateOptions = {
  'learn-rate': real(0.0001, 'The learning rate', { alias: 'l' }),
  'lr-warmup': duration('0', 'Raise the rate in a straight line for this long'),
  'lr-warmup-start-rate': real(0, 'The rate at the start of the warm-up'),
  'lr-decay-inv-sqrt': list(
    duration(
      '0',
      'Decay the rate as sqrt(first value / time). A second value says when decay starts',
    ),
    ['0'],
    2,
  ),
};

export type OptimizerOptions = Values<typeof optimizerOptions>;
export type LearningRateOptions = Values<typeof learningRateOptions>;

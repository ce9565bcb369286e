// The constants of each update rule, from the options and a parameter group.
import type { StepSettings } from './kernels.js';
import type { OptimizerOptions } from './options.js';
import type { ParameterGroup } from './parameter-groups.js';

type Constants = Pick<StepSettings, 'beta1' | 'beta2' | 'epsilon' | 'weightDecay'>;

export interface Rule extends Constants {
  name: OptimizerOptions['optimizer'];
  /** Of the scheduled rate. */
  rateShare: number;
  correctsBias: boolean;
  /** What a tensor's squares start from. */
  initialSquares: number;
}

/** What `optimizer-params` sets, in order. */
const PARAMS: Record<Rule['name'], (keyof Constants)[]> = {
  adam: ['beta1', 'beta2', 'epsilon', 'weightDecay'],
  adagrad: ['epsilon'],
  sgd: [],
};

/** Twice the smallest normal float32: with less, a zero gradient would be divided by zero. */
const LEAST_EPSILON = 2 ** -125;

/** How many values of `optimizer-params` the rule reads. */
export function paramCount({ optimizer }: OptimizerOptions): number {
  return PARAMS[optimizer].length;
}

function constantsOf({ optimizer, 'optimizer-params': values }: OptimizerOptions): Constants {
  const constants = { beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weightDecay: 0 };
  PARAMS[optimizer].forEach((name, i) => (constants[name] = values[i] ?? constants[name]));
  if (constants.beta1 >= 1 || constants.beta2 >= 1) {
    throw new Error('The first two values of "optimizer-params" must be less than 1');
  }
  return constants;
}

export function ruleOf(
  options: OptimizerOptions & { 'learn-rate': number },
  group: Partial<ParameterGroup> = {},
): Rule {
  const usual = constantsOf(options);
  const name = group.frozen ? 'sgd' : (group.optimizer ?? options.optimizer);
  const forAdam = (['betas', 'weight-decay', 'bias-correction'] as const).find(
    (key) => group[key] !== undefined,
  );
  if (forAdam && name !== 'adam' && !group.frozen)
    throw new Error(`"${forAdam}" in "parameter-groups" needs the optimizer adam, not ${name}`);
  const rate = group.frozen ? 0 : group['learn-rate'];
  if (rate && options['learn-rate'] === 0)
    throw new Error(
      'A group\'s rate follows "learn-rate", which must be above 0. Freeze the other tensors instead',
    );
  return {
    name,
    beta1: group.betas?.[0] ?? usual.beta1,
    beta2: group.betas?.[1] ?? usual.beta2,
    epsilon: Math.max(group.epsilon ?? usual.epsilon, LEAST_EPSILON),
    weightDecay: group['weight-decay'] ?? usual.weightDecay,
    rateShare: rate === undefined ? 1 : rate && rate / options['learn-rate'],
    correctsBias: group['bias-correction'] ?? true,
    initialSquares: name === 'adagrad' ? options['adagrad-initial-sum'] : 0,
  };
}

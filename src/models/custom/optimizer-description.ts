// The optimizer that a LayersModel was compiled with, as the options that give the same steps.
import type { Optimizer, Scalar } from '@tensorflow/tfjs-core';
import { tf } from '../../backends/tf.js';
import { classOf } from './class-name.js';

/** The update rules that equal an optimizer of tfjs. */
export type CompiledRule =
  | 'adadelta'
  | 'adagrad'
  | 'adam'
  | 'adamax'
  | 'centered-rmsprop'
  | 'momentum'
  | 'nesterov'
  | 'rmsprop'
  | 'sgd';

export interface CompiledOptimizer {
  name: string;
  /** The same optimizer, if graphgroup has it. */
  options?: {
    optimizer: CompiledRule;
    'learn-rate': number;
    'optimizer-params'?: number[];
    'adagrad-initial-sum'?: number;
  };
}

/**
 * SGD and Momentum compute with scalar tensors. Those follow `setLearningRate`, but neither `setMomentum`
 * nor an assignment to `learningRate`, which change only what the optimizer states.
 */
function inEffect(stated: number, optimizer: Optimizer, field: string, sign = 1): number {
  const held = sign * (Reflect.get(optimizer, field) as Scalar).dataSync()[0];
  // Seven digits give back the number that was rounded to float32.
  return Math.fround(stated) === held ? stated : Number(held.toPrecision(7));
}

function optionsOf(name: string, optimizer: Optimizer): CompiledOptimizer['options'] {
  // A custom optimizer need not have a config.
  const config = (optimizer.getConfig?.() ?? {}) as Record<string, number>;
  const { learningRate, beta1, beta2, epsilon, decay, momentum } = config;
  const ruleWith = (
    rule: CompiledRule,
    params: number[],
    rate = learningRate,
  ): CompiledOptimizer['options'] => ({
    optimizer: rule,
    'learn-rate': rate,
    'optimizer-params': params,
  });
  switch (name) {
    case 'SGD':
      return { optimizer: 'sgd', 'learn-rate': inEffect(learningRate, optimizer, 'c', -1) };
    case 'Momentum':
      return ruleWith(
        config.useNesterov ? 'nesterov' : 'momentum',
        [inEffect(momentum, optimizer, 'm')],
        inEffect(learningRate, optimizer, 'c', -1),
      );
    case 'RMSProp':
      return ruleWith(config.centered ? 'centered-rmsprop' : 'rmsprop', [decay, momentum, epsilon]);
    case 'Adam':
      return ruleWith('adam', [beta1, beta2, epsilon]);
    case 'Adamax':
      return ruleWith('adamax', [beta1, beta2, epsilon, decay]);
    case 'Adadelta':
      return ruleWith('adadelta', [config.rho, epsilon]);
    case 'Adagrad': {
      // tfjs adds its epsilon under the root, which is the same as starting from that much more.
      const start = config.initialAccumulatorValue + tf.backend().epsilon();
      return { optimizer: 'adagrad', 'learn-rate': learningRate, 'adagrad-initial-sum': start };
    }
    default:
      return undefined;
  }
}

/** With the rate that its next step would have. */
export function describeOptimizer(optimizer: Optimizer): CompiledOptimizer {
  const name = classOf(optimizer);
  const options = optionsOf(name, optimizer);
  return options ? { name, options } : { name };
}

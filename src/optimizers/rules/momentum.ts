// SGD with momentum: the step follows a decaying sum of the gradients. Nesterov's form looks one step further.
import { requireShares, type UpdateRule } from '../update-rule.js';

type MomentumRule = UpdateRule<{ momentum?: number }, { beta: number }>;

function momentumRule(isNesterov: boolean): MomentumRule {
  return {
    params: ['momentum'],
    groupSettings: ['momentum'],
    savedNames: { momentum: 'momentum_sum' },

    configure({ momentum = 0.9 }) {
      requireShares({ momentum });
      return { hyperparameters: { beta: momentum } };
    },

    plain({ momentum }, { beta }) {
      return (gradient, i) => {
        momentum[i] = beta * momentum[i] + gradient;
        return isNesterov ? gradient + beta * momentum[i] : momentum[i];
      };
    },

    fused: (addon, common, { momentum }, { beta }) =>
      addon.momentumStep(...common, momentum, beta, isNesterov),
  };
}

export const momentum = momentumRule(false);
export const nesterov = momentumRule(true);

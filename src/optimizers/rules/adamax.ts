// Adamax (Kingma and Ba, 2015): Adam with a decaying peak of the gradient's size in the place of its squares.
import {
  requireShares,
  type StepSettings,
  TFJS_EPSILON,
  type UpdateRule,
  usableEpsilon,
} from '../update-rule.js';

export interface Given {
  beta1?: number;
  beta2?: number;
  betas?: number[];
  epsilon?: number;
  'rate-decay'?: number;
}

export interface Hyperparameters {
  betas: [number, number];
  epsilon: number;
  rateDecay: number;
}

/** The bias correction and the rate's decay, as one factor. A tensor that is not trained has taken no step. */
function scaleOf({ corrections, rateDecay }: StepSettings & Hyperparameters): number {
  const [correction, steps] = corrections;
  return steps > 0 ? 1 / correction / (1 + rateDecay * (steps - 1)) : 1;
}

export const adamax: UpdateRule<Given, Hyperparameters> = {
  params: ['beta1', 'beta2', 'epsilon', 'rate-decay'],
  groupSettings: ['betas', 'rate-decay'],
  savedNames: { momentum: 'adamax_mean', peaks: 'adamax_peaks' },

  configure({ beta1 = 0.9, beta2 = 0.999, betas = [], epsilon = TFJS_EPSILON, ...given }) {
    requireShares({ beta1, beta2 });
    return {
      hyperparameters: {
        betas: [betas[0] ?? beta1, betas[1] ?? beta2],
        epsilon: usableEpsilon(epsilon),
        rateDecay: given['rate-decay'] ?? 0,
      },
    };
  },

  // Adam's first correction, and the number of steps.
  advance: ([correction, steps], { betas: [beta] }) => [beta * correction + (1 - beta), steps + 1],

  plain({ momentum, peaks }, step) {
    const [beta1, beta2] = step.betas;
    const scale = scaleOf(step);
    return (gradient, i) => {
      momentum[i] = beta1 * momentum[i] + (1 - beta1) * gradient;
      peaks[i] = Math.max(beta2 * peaks[i], Math.abs(gradient));
      return (scale * momentum[i]) / (peaks[i] + step.epsilon);
    };
  },

  fused: (addon, common, { momentum, peaks }, step) =>
    addon.adamaxStep(...common, momentum, peaks, ...step.betas, step.epsilon, scaleOf(step)),
};

// RMSProp as tfjs has it: each gradient is divided by the root of a running mean of its squares.
// The centered form takes the square of the mean gradient from that, which leaves the variance.
import { requireShares, TFJS_EPSILON, type UpdateRule, usableEpsilon } from '../update-rule.js';

type Given = { rho?: number; momentum?: number; epsilon?: number };

export interface Hyperparameters {
  rho: number;
  beta: number;
  epsilon: number;
  /**
   * tfjs subtracts epsilon from the variance, so a small gradient gives it a huge step or NaN. Here the
   * root is of the size of that difference, or of this floor if that is more.
   */
  floor: number;
}

function rmspropRule(isCentered: boolean): UpdateRule<Given, Hyperparameters> {
  return {
    params: ['rho', 'momentum', 'epsilon'],
    groupSettings: ['rho', 'momentum'],
    savedNames: {
      momentum: 'rmsprop_momentum',
      squares: 'rmsprop_squares',
      ...(isCentered && { mean: 'rmsprop_mean' }),
    },
    appliesRate: true,

    configure({ rho = 0.9, momentum = 0, epsilon = TFJS_EPSILON }) {
      requireShares({ rho, momentum });
      const floor = usableEpsilon(epsilon / 100);
      return { hyperparameters: { rho, beta: momentum, epsilon: usableEpsilon(epsilon), floor } };
    },

    plain({ momentum, squares, mean }, { rate, rho, beta, epsilon, floor }) {
      return (gradient, i) => {
        squares[i] = rho * squares[i] + (1 - rho) * gradient ** 2;
        if (isCentered) mean[i] = rho * mean[i] + (1 - rho) * gradient;
        const spread = isCentered
          ? Math.max(Math.abs(squares[i] - (mean[i] ** 2 + epsilon)), floor)
          : squares[i] + epsilon;
        momentum[i] = beta * momentum[i] + (rate * gradient) / Math.sqrt(spread);
        return momentum[i];
      };
    },

    fused(addon, common, { momentum, squares, mean }, { rho, beta, epsilon, floor }) {
      // The array may be there for another group's tensors.
      const center = isCentered ? mean : undefined;
      addon.rmspropStep(...common, momentum, squares, center, rho, beta, epsilon, floor);
    },
  };
}

export const rmsprop = rmspropRule(false);
export const centeredRmsprop = rmspropRule(true);

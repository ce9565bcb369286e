// Adadelta as tfjs has it. Unlike in Zeiler (2012), a step is scaled by the squares of the earlier gradients
// alone, without this one's.
import { requireShares, TFJS_EPSILON, type UpdateRule, usableEpsilon } from '../update-rule.js';

type Hyperparameters = { rho: number; epsilon: number };

export const adadelta: UpdateRule<Partial<Hyperparameters>, Hyperparameters> = {
  params: ['rho', 'epsilon'],
  groupSettings: ['rho'],
  savedNames: { squares: 'adadelta_squares', stepSquares: 'adadelta_step_squares' },

  configure({ rho = 0.95, epsilon = TFJS_EPSILON }) {
    requireShares({ rho });
    return { hyperparameters: { rho, epsilon: usableEpsilon(epsilon) } };
  },

  plain({ squares, stepSquares }, { rho, epsilon }) {
    return (gradient, i) => {
      const step =
        (Math.sqrt(stepSquares[i] + epsilon) / Math.sqrt(squares[i] + epsilon)) * gradient;
      squares[i] = rho * squares[i] + (1 - rho) * gradient ** 2;
      stepSquares[i] = rho * stepSquares[i] + (1 - rho) * step ** 2;
      return step;
    };
  },

  fused: (addon, common, { squares, stepSquares }, { rho, epsilon }) =>
    addon.adadeltaStep(...common, squares, stepSquares, rho, epsilon),
};

// Adagrad divides each gradient by the root of the sum of its squares so far.
import { type UpdateRule, usableEpsilon } from '../update-rule.js';

type Given = { epsilon?: number; 'adagrad-initial-sum': number };

export const adagrad: UpdateRule<Given, { epsilon: number }> = {
  params: ['epsilon'],
  savedNames: { squares: 'adagrad_gt' },

  configure: (given) => ({
    hyperparameters: { epsilon: usableEpsilon(given.epsilon) },
    initialValues: { squares: given['adagrad-initial-sum'] },
  }),

  plain({ squares }, { epsilon }) {
    return (gradient, i) => {
      squares[i] += gradient ** 2;
      return gradient / (Math.sqrt(squares[i]) + epsilon);
    };
  },

  fused: (addon, common, { squares }, { epsilon }) =>
    addon.adagradStep(...common, squares, epsilon),
};

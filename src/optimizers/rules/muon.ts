// Muon (Jordan et al., 2024): Nesterov momentum, with all singular values of the step brought near 1.
import { sizeOf } from '../../common/numbers.js';
import { orthogonalized } from '../newton-schulz.js';
import type { StepSettings, UpdateRule } from '../update-rule.js';
import { adam } from './adam.js';

export interface Given {
  'muon-momentum': number;
  'weight-decay'?: number;
}

export interface Hyperparameters {
  beta: number;
  weightDecay: number;
}

/** The tensor as a matrix, whose columns are its last axis. */
function matrixOf({ tensor }: StepSettings): { rows: number; columns: number; scale: number } {
  const rows = sizeOf(tensor!.shape.slice(0, -1));
  const columns = tensor!.shape.at(-1)!;
  // A step's elements are then about as large as Adam's (Liu et al., 2025), so one rate serves both.
  return { rows, columns, scale: 0.2 * Math.sqrt(Math.max(rows, columns)) };
}

export const muon: UpdateRule<Given, Hyperparameters> = {
  params: adam.params,
  groupSettings: adam.groupSettings,
  savedNames: { momentum: adam.savedNames.momentum },
  needsWholeTensors: true,
  only: { suits: ({ isHiddenMatrix }) => Boolean(isHiddenMatrix), otherwise: 'adam' },

  configure: (given) => ({
    hyperparameters: { beta: given['muon-momentum'], weightDecay: given['weight-decay'] ?? 0 },
  }),

  plain({ weights, gradient, momentum }, step) {
    const { rows, columns, scale } = matrixOf(step);
    const ahead = new Float64Array(rows * columns).map((_, i) => {
      const fresh = (1 - step.beta) * gradient[i] * step.gradientScale;
      momentum[i] = step.beta * momentum[i] + fresh;
      return step.beta * momentum[i] + fresh;
    });
    const direction = orthogonalized(ahead, rows, columns);
    return (_, i) => scale * (direction[i] ?? 0) + step.weightDecay * weights[i];
  },

  fused(addon, common, { momentum }, step) {
    const { rows, columns, scale } = matrixOf(step);
    addon.muonStep(...common, momentum, rows, columns, step.beta, scale, step.weightDecay);
  },
};

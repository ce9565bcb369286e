import type { UpdateRule } from '../update-rule.js';

export const sgd: UpdateRule = {
  params: [],
  savedNames: {},
  configure: () => ({ hyperparameters: {} }),
  plain: () => (gradient) => gradient,
  fused: (addon, common) => addon.sgdStep(...common),
};

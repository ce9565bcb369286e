// Passes over flat arrays: the addon's vectorised ones, and their plain definitions.
import { nativeKernels } from '../backends/native/addon.js';
import type { Floats, Kernels, StepArguments } from '../backends/native/kernels.js';
import { type RuleName, RULES } from './rules/registry.js';
import type { ShardArrays, StepSettings } from './update-rule.js';

export interface FlatKernels<A = Float32Array> {
  copy(to: A, from: A): void;
  /** Moves a gradient into an accumulator, and leaves zeros behind. */
  addAndClear(accumulator: A, gradient: A): void;
  sumOfSquares(x: A): number;
  applyStep(arrays: ShardArrays<A>, step: StepSettings & { rule: RuleName }): void;
}

export const plainKernels: FlatKernels = {
  copy: (to, from) => to.set(from),

  addAndClear(accumulator, gradient) {
    for (let i = 0; i < gradient.length; i++) accumulator[i] += gradient[i];
    gradient.fill(0);
  },

  sumOfSquares: (x) => x.reduce((total, value) => total + value * value, 0),

  applyStep(arrays, step) {
    const { weights, gradient, average, snapshot } = arrays;
    const rule = RULES[step.rule];
    const direction = rule.plain(arrays, step);
    const rate = rule.appliesRate ? 1 : step.rate;
    for (let i = 0; i < weights.length; i++) {
      const change = -rate * direction(gradient[i] * step.gradientScale, i);
      weights[i] += change;
      snapshot[i] = weights[i] + step.lookahead * change;
      if (average) average[i] += step.smoothing * (weights[i] - average[i]);
    }
    gradient.fill(0);
  },
};

export function vectorKernels(addon: Kernels): FlatKernels<Floats> {
  return {
    copy: addon.copy,
    addAndClear: addon.addAndClear,
    sumOfSquares: addon.sumOfSquares,
    applyStep(arrays, step) {
      const rule = RULES[step.rule];
      // Such a rule is refused for shards on a GPU, so these arrays are the host's.
      if (!rule.fused) return plainKernels.applyStep(arrays as ShardArrays, step);
      const { weights, gradient, average, snapshot } = arrays;
      const scalars = [step.gradientScale, step.rate, step.smoothing, step.lookahead] as const;
      const common: StepArguments = [weights, gradient, average, snapshot, ...scalars];
      rule.fused(addon, common, arrays, step);
    },
  };
}

let fastest: FlatKernels | undefined;

export function flatKernels(): FlatKernels {
  const { addon } = nativeKernels();
  return (fastest ??= addon ? vectorKernels(addon) : plainKernels);
}

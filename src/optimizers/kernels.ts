// Passes over flat arrays: the addon's vectorised ones, and their plain definitions.
import { type Addon, nativeKernels } from '../backends/native/addon.js';

/** In the order of `Rule` in native/optimizer.cc. */
const RULES = ['sgd', 'adagrad', 'adam'] as const;

/** The same range of each array. */
export interface ShardArrays {
  weights: Float32Array;
  /** Left as zeros. */
  gradient: Float32Array;
  /** Adam's mean gradient. */
  momentum?: Float32Array;
  /** Adam's mean of squared gradients, or Adagrad's sum of them. */
  squares?: Float32Array;
  /** The smoothed weights. */
  average?: Float32Array;
  /** Receives the weights, moved on by `lookahead` times the step just taken. */
  snapshot: Float32Array;
}

export interface StepSettings {
  rule: (typeof RULES)[number];
  /** Normalisation and clipping, as one factor. */
  gradientScale: number;
  rate: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  weightDecay: number;
  /** Adam's bias corrections: 1 - beta^updates. */
  correction1: number;
  correction2: number;
  /** The share of its distance to the weights that the average moves. */
  smoothing: number;
  lookahead: number;
}

export interface FlatKernels {
  copy(to: Float32Array, from: Float32Array): void;
  /** Moves a gradient into an accumulator, and leaves zeros behind. */
  addAndClear(accumulator: Float32Array, gradient: Float32Array): void;
  sumOfSquares(x: Float32Array): number;
  applyStep(arrays: ShardArrays, settings: StepSettings): void;
}

export const plainKernels: FlatKernels = {
  copy: (to, from) => to.set(from),

  addAndClear(accumulator, gradient) {
    for (let i = 0; i < gradient.length; i++) accumulator[i] += gradient[i];
    gradient.fill(0);
  },

  sumOfSquares: (x) => x.reduce((total, value) => total + value * value, 0),

  applyStep({ weights, gradient, momentum, squares, average, snapshot }, s) {
    for (let i = 0; i < weights.length; i++) {
      let direction = gradient[i] * s.gradientScale;
      if (s.rule === 'adagrad') {
        squares![i] += direction ** 2;
        direction /= Math.sqrt(squares![i]) + s.epsilon;
      } else if (s.rule === 'adam') {
        momentum![i] = s.beta1 * momentum![i] + (1 - s.beta1) * direction;
        squares![i] = s.beta2 * squares![i] + (1 - s.beta2) * direction ** 2;
        const deviation = Math.sqrt(squares![i] / s.correction2) + s.epsilon;
        direction = momentum![i] / s.correction1 / deviation + s.weightDecay * weights[i];
      }
      const step = -s.rate * direction;
      weights[i] += step;
      snapshot[i] = weights[i] + s.lookahead * step;
      if (average) average[i] += s.smoothing * (weights[i] - average[i]);
    }
    gradient.fill(0);
  },
};

export function vectorKernels(addon: Addon): FlatKernels {
  return {
    copy: addon.copy,
    addAndClear: addon.addAndClear,
    sumOfSquares: addon.sumOfSquares,
    // prettier-ignore
    applyStep: (a, s) => addon.applyStep(RULES.indexOf(s.rule), a.weights, a.gradient, a.momentum,
      a.squares, a.average, a.snapshot, s.gradientScale, s.rate, s.beta1, s.beta2, s.epsilon,
      s.weightDecay, s.correction1, s.correction2, s.smoothing, s.lookahead),
  };
}

let fastest: FlatKernels | undefined;

export function flatKernels(): FlatKernels {
  const { addon } = nativeKernels();
  return (fastest ??= addon ? vectorKernels(addon) : plainKernels);
}

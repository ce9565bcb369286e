// Training for few bits, with quantize-bits. The true weights are never rounded: the snapshot that
// devices fetch is, and so is the model that is validated and saved. This is Marian's error feedback,
// in which the rounded weights and the error that is kept add up to these true weights.
import { nativeKernels } from '../backends/native/addon.js';
import type { Slot } from '../models/layout.js';
import type { OptimizerOptions } from './options.js';
import type { StateArrays } from './update-rule.js';

/** The values that a tensor's weights may take, relative to its scale. */
export interface Grid {
  /** How many lie above zero. A logarithmic grid has one more, and no zero. */
  levels: number;
  isLogarithmic: boolean;
  /** How often the scale, at first the largest magnitude, is fitted to the weights. */
  fittingSteps: number;
}

/** Nothing for a tensor that is not rounded. As in Marian, a bias is any tensor of one row. */
export function gridOf({ shape, isState }: Slot, options: OptimizerOptions): Grid | undefined {
  const bits = options['quantize-bits'];
  const isBias = shape.slice(0, -1).every((length) => length === 1);
  if (!bits || isState || (isBias && !options['quantize-biases'])) return undefined;
  return {
    levels: 2 ** (bits - 1) - 1,
    isLogarithmic: options['quantize-log-based'],
    fittingSteps: options['quantize-optimization-steps'],
  };
}

export const plainRounding = {
  largestMagnitude: (x: Float32Array): number =>
    x.reduce((most, value) => Math.max(most, Math.abs(value)), 0),

  roundToLevels(from: Float32Array, to: Float32Array, scale: number, levels: number): void {
    for (let i = 0; i < from.length; i++) {
      const level = Math.round((Math.min(Math.abs(from[i]), scale) * levels) / scale);
      to[i] = (Math.sign(from[i]) * level * scale) / levels;
    }
  },
};

/** To the nearest of scale / 2^n, for n from 0 to `levels`. Zeros stay. */
function roundToPowers(from: Float32Array, to: Float32Array, scale: number, levels: number): void {
  for (let i = 0; i < from.length; i++) {
    // Halfway between 1/2 and 1 lies 3/4.
    const power = Math.floor(Math.log2(Math.abs(from[i]) / scale / 0.75));
    to[i] = Math.sign(from[i]) * scale * 2 ** Math.min(0, Math.max(power, -levels));
  }
}

/** `from` and `to` hold one whole tensor, and may be the same array. */
export function quantize(from: Float32Array, to: Float32Array, grid: Grid): void {
  const kernels = nativeKernels().addon ?? plainRounding;
  const round = grid.isLogarithmic ? roundToPowers : kernels.roundToLevels;
  let scale = kernels.largestMagnitude(from);
  // A tensor of zeros has no scale, and neither has one whose multiplier would overflow.
  if (!Number.isFinite(Math.fround(grid.levels / scale))) return to.set(from);
  const trial = new Float32Array(grid.fittingSteps > 0 ? from.length : 0);
  for (let step = 0; step < grid.fittingSteps; step++) {
    // The scale of least squared error, if every weight keeps its level.
    round(from, trial, scale, grid.levels);
    let products = 0;
    let squares = 0;
    for (let i = 0; i < from.length; i++) {
      products += trial[i] * from[i];
      squares += trial[i] * trial[i];
    }
    scale *= products / squares;
  }
  round(from, to, scale, grid.levels);
}

/**
 * Rounds the snapshot, and makes `quantized` from the smoothed weights: an average of rounded weights
 * would lie on no grid. With a grid the arrays hold one whole tensor, and without one any range.
 */
export function quantizeRange(
  { weights, average, snapshot, quantized }: StateArrays,
  grid: Grid | undefined,
): void {
  if (!grid) return quantized.set(average ?? weights);
  quantize(snapshot, snapshot, grid);
  quantize(average ?? weights, quantized, grid);
}

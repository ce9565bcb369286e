// Keras's weight constraints, on the values of one tensor.
import type { Floats } from '../backends/native/kernels.js';
import type { Constraint } from '../models/model.js';
import type { FlatKernels } from './kernels.js';
import type { RangeStep } from './optimizer.js';
import type { ShardArrays } from './update-rule.js';

/** What Keras adds to a norm before it divides by it. */
const KERAS_EPSILON = 1e-7;

/** Moves `values` into the constraint, in place. */
type Projection = (values: Float32Array, epsilon: number) => void;

/** For each element, the index of the norm over `axes` that it counts in. */
function normIndices(shape: number[], axes: number[]): { indices: Int32Array; count: number } {
  let indices = new Int32Array(1);
  let count = 1;
  for (const [axis, length] of shape.entries()) {
    const outer = indices;
    const isSummed = axes.includes(axis);
    indices = new Int32Array(outer.length * length).map((_, i) => {
      const index = outer[Math.floor(i / length)];
      return isSummed ? index : index * length + (i % length);
    });
    if (!isSummed) count *= length;
  }
  return { indices, count };
}

function projectionOf(constraint: Constraint, shape: number[]): Projection {
  if (constraint.kind === 'nonNegative')
    return (values) => values.forEach((value, i) => (values[i] = Math.max(value, 0)));
  const { axes, min, max, rate } = constraint;
  const { indices, count } = normIndices(shape, axes);
  return (values, epsilon) => {
    const squares = new Float64Array(count);
    for (let i = 0; i < indices.length; i++) squares[indices[i]] += values[i] * values[i];
    const factors = squares.map(Math.sqrt).map((norm) => {
      const wanted = rate * Math.min(Math.max(norm, min), max) + (1 - rate) * norm;
      return norm === 0 ? 1 : wanted / (norm + epsilon);
    });
    for (let i = 0; i < indices.length; i++) values[i] *= factors[indices[i]];
  };
}

const projections = new Map<string, Projection>();

/** One step under any rule, and then the constraint of its tensor. The average follows the constrained weights. */
export function stepAndConstrain(
  kernels: FlatKernels<Floats>,
  arrays: ShardArrays<Floats>,
  step: RangeStep,
): void {
  if (!step.tensor?.constraint || step.tensor.frozen) return kernels.applyStep(arrays, step);
  const { name, shape, constraint } = step.tensor;
  // A constraint is refused for shards on a GPU, so these arrays are the host's.
  const { average, ...others } = arrays as ShardArrays;
  const { weights, snapshot } = others;
  kernels.applyStep(others, step);
  const project = projections.get(name) ?? projectionOf(constraint, shape);
  projections.set(name, project);
  project(weights, KERAS_EPSILON);
  project(snapshot, KERAS_EPSILON);
  if (!average) return;
  for (let i = 0; i < average.length; i++) average[i] += step.smoothing * (weights[i] - average[i]);
  // An average moves slowly, so the pull of an epsilon, or of a rate below 1, would add up in it.
  if (constraint.kind === 'nonNegative' || constraint.rate === 1) project(average, 0);
}

// The step of a tensor that has a constraint. A norm spans shards, so one thread steps the whole tensor.
import { alignedFloats } from '../../backends/native/addon.js';
import { seedFrom } from '../../common/random.js';
import { partsWithin } from '../../common/ranges.js';
import type { Slot } from '../../models/layout.js';
import { KERAS_EPSILON, type Projection, projectionOf } from '../../optimizers/constraints.js';
import { flatKernels } from '../../optimizers/kernels.js';
import type { RangeStep } from '../../optimizers/optimizer.js';
import { withLock } from '../../threadpool/mutex.js';
import { accumulatorOf, mapState, partOf, type SharedParameters } from '../shards/shards.js';

const projections = new Map<string, Projection>();

/** The shards must be in this process's memory. Only the snapshot needs their locks: no device reads the rest. */
export function stepConstrained(
  shared: SharedParameters,
  update: number,
  step: RangeStep,
  { name, shape, constraint }: Slot,
): void {
  const project = projections.get(name) ?? projectionOf(constraint!, shape);
  projections.set(name, project);
  const part = mapState(shared, (flat) => partOf(flat, step));
  const { weights } = part;
  const { average, ...moments } = part.optimizer;
  // Devices must never fetch values that are not yet constrained.
  const snapshot = alignedFloats(weights.length);
  flatKernels().applyStep(
    { weights, snapshot, ...moments, gradient: accumulatorOf(part, update) },
    { ...step, seed: seedFrom(step.seed, step.begin) },
  );
  project(weights, KERAS_EPSILON);
  project(snapshot, KERAS_EPSILON);
  if (average) {
    for (let i = 0; i < average.length; i++)
      average[i] += step.smoothing * (weights[i] - average[i]);
    // An average moves slowly, so the pull of an epsilon, or of a rate below 1, would add up in it.
    if (constraint!.kind === 'nonNegative' || constraint!.rate === 1) project(average, 0);
  }
  for (const { mutex, begin, end } of partsWithin(step, shared.shards)) {
    const values = snapshot.subarray(begin - step.begin, end - step.begin);
    withLock(mutex, () => shared.snapshot.set(values, begin));
  }
}

// What a run must know of a LayersModel beyond its variables, as plain values. What it cannot honour is refused.
import type { LayersModel, LayerVariable } from '@tensorflow/tfjs-layers';
import type { Constraint } from '../model.js';
import { classOf } from './class-name.js';
import { compileArguments, compiledPart } from './compile-arguments.js';
import { metricsOf, type ModelMetric } from './compiled-metrics.js';
import { notHidden } from './hidden-matrices.js';
import type { Signature } from './layers-batch.js';
import { layersIn, namedWeights, signatureOf } from './layers-model.js';
import { type CompiledOptimizer, describeOptimizer } from './optimizer-description.js';

export interface LayersDescription {
  signature: Signature;
  optimizer: CompiledOptimizer;
  metrics: ModelMetric[];
  /** The weights that are no hidden matrices, whatever their shape. */
  notHidden: string[];
  /** Of the trainable weights, by name. */
  constraints: Map<string, Constraint>;
}

const COMPILE_KEYS = ['optimizer', 'loss', 'metrics', 'lossWeights'];

function describeConstraint(name: string, weight: LayerVariable): Constraint | undefined {
  const constraint = Reflect.get(weight, 'constraint') as { getConfig(): object } | null;
  if (!constraint) return undefined;
  const kind = classOf(constraint);
  if (kind === 'NonNeg') return { kind: 'nonNegative' };
  if (!['MaxNorm', 'MinMaxNorm', 'UnitNorm'].includes(kind)) {
    throw new Error(
      `${name} has the constraint ${kind}, which graphgroup cannot apply. ` +
        'Use maxNorm, minMaxNorm, unitNorm or nonNeg, or transform the weight in a layer',
    );
  }
  const {
    axis,
    minValue = 0,
    maxValue,
    rate = 1,
  } = constraint.getConfig() as Record<string, number>;
  const rank = weight.shape.length;
  const axes = [axis].flat().map((each) => (each < 0 ? each + rank : each));
  if (axes.some((each) => each < 0 || each >= rank))
    throw new Error(`${name} has ${rank} axes, but its constraint is over the axis ${axis}`);
  const bounds = kind === 'UnitNorm' ? { min: 1, max: 1 } : { min: minValue, max: maxValue };
  return { kind: 'norm', axes, ...bounds, rate };
}

function requireTrainable(model: LayersModel, { outputs }: Signature): void {
  if (!model.optimizer) throw new Error('A LayersModel must be compiled, so that it has a loss');
  const bare = outputs.find((_, i) => !compiledPart(model).lossFunctions[i]);
  if (bare) throw new Error(`The output ${bare.name} has no loss: give it one in compile()`);
  const [unknown] =
    Object.entries(compileArguments(model)).find(
      ([key, value]) => !COMPILE_KEYS.includes(key) && value !== undefined && value !== null,
    ) ?? [];
  if (unknown)
    throw new Error(`Neither tfjs nor graphgroup reads "${unknown}" in compile(): leave it out`);
  const stateful = layersIn(model).findLast((layer) => layer.stateful);
  if (stateful) {
    throw new Error(
      `The layer ${stateful.name} is stateful, but a device sees only slices of the batches, ` +
        'and a checkpoint would not have its state. Leave "stateful" out, and give whole sequences',
    );
  }
  const single = outputs.find(
    ({ loss, shape }) => loss === 'categoricalCrossentropy' && shape.at(-1) === 1,
  );
  if (single) {
    throw new Error(
      `${single.name} has one unit, so its categoricalCrossentropy is constant. Use binaryCrossentropy`,
    );
  }
}

export function describeLayers(model: LayersModel): LayersDescription {
  const signature = signatureOf(model);
  requireTrainable(model, signature);
  const trainable = new Set(model.trainableWeights);
  const constraints = new Map<string, Constraint>();
  for (const [name, weight] of namedWeights(model)) {
    const constraint = trainable.has(weight) && describeConstraint(name, weight);
    if (constraint) constraints.set(name, constraint);
  }
  return {
    signature,
    optimizer: describeOptimizer(model.optimizer),
    metrics: metricsOf(model),
    notHidden: notHidden(model),
    constraints,
  };
}

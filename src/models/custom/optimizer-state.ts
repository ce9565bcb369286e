// The state of a LayersModel's tfjs optimizer, in the terms of the update rule that equals it.
// It goes through the optimizer's fields, since Adamax has neither getWeights nor setWeights.
import type { Optimizer, Variable } from '@tensorflow/tfjs-core';
import type { LayersModel, LayerVariable } from '@tensorflow/tfjs-layers';
import { sizeOf } from '../../common/numbers.js';
import { tf } from '../../backends/tf.js';
import { compiledPart } from './compile-arguments.js';
import { namedWeights } from './layers-model.js';
import { type CompiledRule, describeOptimizer } from './optimizer-description.js';

export interface WeightState {
  /** The name of the update rule whose state this is. */
  rule: string;
  /** That rule's two scalars. */
  corrections: number[];
  /** By that rule's keys, each with a value for every element of the weight. */
  arrays: Record<string, Float32Array>;
}

/** Plain data, which can go to another thread. */
export interface OptimizerState {
  /** The steps that the optimizer has taken. */
  iterations: number;
  /** By the names of `namedWeights`. A weight that is left out has no state yet. */
  weights: Map<string, WeightState>;
}

/** By the rule's key: the optimizer's field with a variable for each trainable weight, and how their names end. */
type Lists = Record<string, [field: string, suffix: string]>;
type List = ({ originalName: string; variable: Variable } | undefined)[];

const MOMENTUM: Lists = { momentum: ['accumulations', 'momentum'] };
const RMSPROP: Lists = {
  squares: ['accumulatedMeanSquares', 'rms'],
  momentum: ['accumulatedMoments', 'momentum'],
};
const LISTS: Record<CompiledRule, Lists> = {
  sgd: {},
  momentum: MOMENTUM,
  nesterov: MOMENTUM,
  rmsprop: RMSPROP,
  'centered-rmsprop': { ...RMSPROP, mean: ['accumulatedMeanGrads', 'mg'] },
  adam: { momentum: ['accumulatedFirstMoment', 'm'], squares: ['accumulatedSecondMoment', 'v'] },
  adamax: { momentum: ['accumulatedFirstMoment', 'm'], peaks: ['accumulatedWeightedInfNorm', 'v'] },
  adadelta: {
    squares: ['accumulatedGrads', 'accum_grad'],
    stepSquares: ['accumulatedUpdates', 'accum_var'],
  },
  adagrad: { squares: ['accumulatedGrads', 'accumulator'] },
};

/** In the order of the optimizer's lists, which is that of the trainable weights at `compile()`. */
function trainedWeights(model: LayersModel): [string, LayerVariable][] {
  const names = new Map([...namedWeights(model)].map(([name, weight]) => [weight, name]));
  const weights = Reflect.get(compiledPart(model), 'collectedTrainableWeights') as LayerVariable[];
  return weights.map((weight) => [names.get(weight)!, weight]);
}

/** Nothing if tfjs has not made it yet, or made it for another model's weight. */
function variableIn(list: List, place: number, { shape }: LayerVariable): Variable | undefined {
  const variable = list[place]?.variable;
  return variable && tf.util.arraysEqual(variable.shape, shape as number[]) ? variable : undefined;
}

/** What tfjs starts a weight's state from. */
function freshValues(optimizer: Optimizer, { shape }: LayerVariable): Float32Array {
  const start = (Reflect.get(optimizer, 'initialAccumulatorValue') as number | undefined) ?? 0;
  return new Float32Array(sizeOf(shape as number[])).fill(start);
}

/** How much more the rule's arrays hold than tfjs's: Adagrad's sums include the epsilon that tfjs adds later. */
function excessOf(rule: CompiledRule): number {
  return rule === 'adagrad' ? tf.backend().epsilon() : 0;
}

/** A copy. */
function shifted(values: Float32Array, by: number): Float32Array {
  return by === 0 ? values.slice() : values.map((value) => value + by);
}

/** The fields of Adam and Adamax. After n steps, an `accBeta` is its beta to the power of n + 1. */
type Scalars = Record<'beta1' | 'beta2', number> &
  Record<'accBeta1' | 'accBeta2' | 'iteration', Variable>;

async function readCorrections(rule: CompiledRule, optimizer: Optimizer): Promise<number[]> {
  if (rule !== 'adam' && rule !== 'adamax') return [0, 0];
  const { beta1, beta2, accBeta1, accBeta2, iteration } = optimizer as unknown as Scalars;
  const correctionOf = async (power: Variable, beta: number): Promise<number> =>
    beta === 0 ? 1 : 1 - (await power.data())[0] / Math.fround(beta);
  return [
    await correctionOf(accBeta1, beta1),
    rule === 'adam' ? await correctionOf(accBeta2, beta2) : (await iteration.data())[0],
  ];
}

function writeCorrections(rule: CompiledRule, optimizer: Optimizer, corrections: number[]): void {
  if (rule !== 'adam' && rule !== 'adamax') return;
  const { beta1, beta2, accBeta1, accBeta2, iteration } = optimizer as unknown as Scalars;
  accBeta1.assign(tf.scalar((1 - corrections[0]) * beta1));
  if (rule === 'adam') accBeta2.assign(tf.scalar((1 - corrections[1]) * beta2));
  else iteration.assign(tf.scalar(corrections[1]));
}

/** A copy of the state of the model's optimizer. It has no weights if that is new, or of a custom class. */
export async function readOptimizerState(model: LayersModel): Promise<OptimizerState> {
  const { optimizer } = model;
  const state: OptimizerState = { iterations: optimizer.iterations, weights: new Map() };
  const rule = describeOptimizer(optimizer).options?.optimizer;
  if (!rule || state.iterations === 0) return state;
  const corrections = await readCorrections(rule, optimizer);
  const excess = excessOf(rule);
  for (const [place, [name, weight]] of trainedWeights(model).entries()) {
    const arrays: WeightState['arrays'] = {};
    for (const [key, [field]] of Object.entries(LISTS[rule])) {
      const variable = variableIn(Reflect.get(optimizer, field), place, weight);
      const values = (await variable?.data<'float32'>()) ?? freshValues(optimizer, weight);
      arrays[key] = shifted(values, excess);
    }
    state.weights.set(name, { rule, corrections, arrays });
  }
  return state;
}

/**
 * Copies `state` into the model's optimizer, so that tfjs goes on from it. A weight that another rule has
 * trained keeps the state that it had.
 */
export function writeOptimizerState(model: LayersModel, state: OptimizerState): void {
  const { optimizer } = model;
  const rule = describeOptimizer(optimizer).options?.optimizer;
  const own = new Map([...state.weights].filter(([, each]) => each.rule === rule));
  if (!rule || (own.size === 0 && rule !== 'sgd')) return;
  const excess = excessOf(rule);
  Reflect.set(optimizer, 'iterations_', state.iterations);
  // tfjs has one pair for all weights: that of the longest trained.
  const pairs = [...own.values()].map(({ corrections }) => corrections);
  const longest = pairs.reduce((most, each) => (each[1] >= most[1] ? each : most), [0, 0]);
  tf.tidy(() => writeCorrections(rule, optimizer, longest));

  for (const [place, [name, weight]] of trainedWeights(model).entries()) {
    for (const [key, [field, suffix]] of Object.entries(LISTS[rule])) {
      const list = Reflect.get(optimizer, field) as List;
      const held = own.get(name)?.arrays[key];
      const given = held && shifted(held, -excess);
      if (!given && variableIn(list, place, weight)) continue;
      // A list may have no gap, or tfjs could not save it.
      const values = given ?? freshValues(optimizer, weight);
      list[place]?.variable.dispose();
      list[place] = {
        originalName: `${weight.name}/${suffix}`,
        variable: tf.tidy(() => tf.variable(tf.tensor(values, weight.shape as number[]), false)),
      };
    }
  }
}

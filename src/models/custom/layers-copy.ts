// How a worker gets the LayersModel that a program holds as an object.
import type { Variable } from '@tensorflow/tfjs-core';
import type { LayersModel, LayerVariable, ModelCompileArgs } from '@tensorflow/tfjs-layers';
import { compiledPart } from './compile-arguments.js';
import { buildGraph, describeGraph, type LayersGraph } from './layers-graph.js';
import { namedWeights } from './layers-model.js';
import {
  computingLayers,
  differenceFrom,
  type PartSettings,
  settingsOf,
} from './layers-settings.js';
import { NEEDS_MODULE, withFunctions, withNames } from './stock-parts.js';

export interface Original {
  /** Unless a module makes the model. */
  plan?: { graph: LayersGraph; loss: unknown; metrics: unknown };
  settings: PartSettings[];
  /** In the order of `weightsInOrder`. */
  weights: { name: string; shape: LayerVariable['shape'] }[];
}

/** An order that depends neither on names nor on what is frozen. */
export function weightsInOrder(model: LayersModel): LayerVariable[] {
  const ofLayers = computingLayers(model).map(({ weights }) =>
    weights.toSorted((a, b) => a.id - b.id),
  );
  return [...new Set(ofLayers.flat())];
}

export function describeOriginal(model: LayersModel, hasModule: boolean): Original {
  const { loss, metrics } = compiledPart(model);
  const names = new Map([...namedWeights(model)].map(([name, weight]) => [weight, name]));
  return {
    plan: hasModule
      ? undefined
      : {
          graph: describeGraph(model),
          loss: withNames(loss, 'loss'),
          metrics: withNames(metrics, 'metric'),
        },
    settings: settingsOf(model),
    weights: weightsInOrder(model).map((each) => ({ name: names.get(each)!, shape: each.shape })),
  };
}

export function buildCopy({ graph, loss, metrics }: NonNullable<Original['plan']>): LayersModel {
  const model = buildGraph(graph);
  const args = { optimizer: 'sgd', loss: withFunctions(loss), metrics: withFunctions(metrics) };
  model.compile(args as ModelCompileArgs);
  return model;
}

/** The copy's variables under the original's names. Throws unless the two are the same model. */
export function variablesOfCopy(copy: LayersModel, original: Original): Record<string, Variable> {
  const weights = weightsInOrder(copy);
  const shapesOf = (all: Pick<LayerVariable, 'shape'>[]): string =>
    JSON.stringify(all.map(({ shape }) => shape));
  const [found, wanted] = [shapesOf(weights), shapesOf(original.weights)];
  const difference =
    differenceFrom(original.settings, copy) ??
    (found !== wanted && `its weights have the shapes ${found} there, not ${wanted}`);
  if (difference) {
    throw new Error(
      original.plan
        ? `A worker cannot make the same model: ${difference}. ${NEEDS_MODULE}`
        : `It is not the model that was given to fit: ${difference}`,
    );
  }
  return Object.fromEntries(
    original.weights.map(({ name }, i) => [name, weights[i].read() as Variable]),
  );
}

// The two forms of a model that a user can give, as one.
import type { Variable } from '@tensorflow/tfjs-core';
import type { LayersModel } from '@tensorflow/tfjs-layers';
import { fromLayers } from './layers-model.js';
import type { VariablesModel } from './variables-model.js';

/** A LayersModel must be compiled, for its loss. Its batches are `{ xs, ys, sampleWeight? }`. */
export type CustomModel = VariablesModel | LayersModel;

export function isLayersModel(given: unknown): given is LayersModel {
  return Boolean((given as Partial<LayersModel> | undefined)?.layers);
}

/** Checks what a user has given. */
export function asVariablesModel(given: unknown): VariablesModel {
  const result = isLayersModel(given)
    ? fromLayers(given)
    : (given as Partial<VariablesModel> | undefined);
  const entries = Object.entries(result?.variables ?? {});
  if (typeof result?.loss !== 'function' || entries.length === 0)
    throw new Error('A model must be a LayersModel, or have "variables" and a function "loss"');
  const [odd] =
    entries.find(([, variable]) => !variable?.assign || variable.dtype !== 'float32') ?? [];
  if (odd) throw new Error(`"${odd}" must be a tf.variable of float32`);
  const names = new Map<Variable, string>();
  for (const [name, variable] of entries) {
    if (names.has(variable))
      throw new Error(`"${names.get(variable)}" and "${name}" are one variable: list it once`);
    names.set(variable, name);
  }
  return result as VariablesModel;
}

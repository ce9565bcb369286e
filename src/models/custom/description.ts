// What a run must know of a user's model, as plain values.
import type { Variable } from '@tensorflow/tfjs-core';
import type { ParameterSpec } from '../model.js';
import { isMatrix } from './hidden-matrices.js';
import type { LayersDescription } from './layers-description.js';

export interface ModelDescription {
  /** With the values that the model starts from. */
  variables: { spec: ParameterSpec; data: Float32Array }[];
  layers?: LayersDescription;
}

export function describeVariables(
  named: Record<string, Variable>,
  isTrained: (variable: Variable) => boolean,
  layers?: LayersDescription,
): ModelDescription {
  const variables = Object.entries(named).map(([name, variable]) => ({
    spec: {
      name,
      shape: variable.shape,
      start: { fill: 0 },
      isState: !isTrained(variable),
      isHiddenMatrix: isMatrix(variable.shape) && !layers?.notHidden.includes(name),
      constraint: isTrained(variable) ? layers?.constraints.get(name) : undefined,
    },
    data: variable.dataSync<'float32'>(),
  }));
  return { variables, layers };
}

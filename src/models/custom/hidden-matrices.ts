// Which weights of a user's model are matrices between two hidden layers, as Muon needs to know.
import type { layers as Layers, LayersModel, SymbolicTensor } from '@tensorflow/tfjs-layers';
import { sizeOf } from '../../common/numbers.js';
import { namedWeights } from './layers-model.js';

/** Taken as a matrix whose columns are the last axis, it is more than a vector. */
export function isMatrix(shape: number[]): boolean {
  return sizeOf(shape.slice(0, -1)) > 1 && shape.at(-1)! > 1;
}

/** The nearest layers with trainable weights that lead to this tensor. */
function outputLayers({ sourceLayer, inputs }: SymbolicTensor): Layers.Layer[] {
  if (!sourceLayer?.trainableWeights.some(({ shape }) => shape.length > 1))
    return (inputs ?? []).flatMap(outputLayers);
  const inner = (sourceLayer as Partial<LayersModel>).outputs;
  return inner ? inner.flatMap(outputLayers) : [sourceLayer];
}

/** The names of the weights that are not: embeddings, depthwise filters and those of the output layers. */
export function notHidden(model: LayersModel): string[] {
  const ofOutputs = new Set(model.outputs.flatMap(outputLayers).flatMap(({ weights }) => weights));
  return [...namedWeights(model)].flatMap(([name, weight]) =>
    ofOutputs.has(weight) || /\/(embeddings|depthwise_kernel)$/.test(name) ? name : [],
  );
}

// What was given to `compile()`. tfjs drops what it does not implement, such as lossWeights, without a trace.
import type * as Layers from '@tensorflow/tfjs-layers';
import { tfLayers } from '../../backends/tf.js';

const recorded = new WeakMap<Layers.LayersModel, Record<string, unknown>>();

/** Notes the arguments of every `compile()` that is called while `make` runs. */
export async function recordingCompiles<T>(make: () => Promise<T>): Promise<T> {
  const { LayersModel } = tfLayers();
  const { compile } = LayersModel.prototype;
  LayersModel.prototype.compile = function (args): void {
    recorded.set(this, { ...args });
    compile.call(this, args);
  };
  try {
    return await make();
  } finally {
    LayersModel.prototype.compile = compile;
  }
}

/** A Sequential hands its work to an inner model. */
export function compiledPart(model: Layers.LayersModel): Layers.LayersModel {
  return (model as { model?: Layers.LayersModel }).model ?? model;
}

export function compileArguments(model: Layers.LayersModel): Record<string, unknown> {
  return recorded.get(compiledPart(model)) ?? {};
}

// What was given to `compile()`. tfjs drops what it does not implement, such as lossWeights, without a trace.
import { createRequire } from 'node:module';
import type * as Layers from '@tensorflow/tfjs-layers';

const recorded = new WeakMap<Layers.LayersModel, Record<string, unknown>>();

/** Notes the arguments of every `compile()` that is called while `make` runs. */
export async function recordingCompiles<T>(make: () => Promise<T>): Promise<T> {
  // Required here, so that the threads of a Transformer do not load it.
  const { LayersModel } = createRequire(import.meta.url)(
    '@tensorflow/tfjs-layers',
  ) as typeof Layers;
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

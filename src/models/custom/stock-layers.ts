// Tells tfjs's own layers from a user's, whose classes may extend them and take their names.
import { createRequire } from 'node:module';
import type * as Layers from '@tensorflow/tfjs-layers';

/** Required when it is first needed, so that the threads of a Transformer do not load it. */
export function tfjsLayers(): typeof Layers {
  return createRequire(import.meta.url)('@tensorflow/tfjs-layers');
}

/** Whether `given` computes as `sample` does. tfjs exports few of its classes, so a sample stands for one. */
export function isLike(given: object, sample: object): boolean {
  return given.constructor === sample.constructor && !Object.hasOwn(given, 'call');
}

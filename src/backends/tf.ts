// tfjs is CommonJS. Node would scan all of it for names before an `import`, which in each thread takes
// twice as long as running it, so it is required here, and imported from here.
import { createRequire } from 'node:module';
import type * as Layers from '@tensorflow/tfjs-layers';
import tf = require('@tensorflow/tfjs-core');
import cpu = require('@tensorflow/tfjs-backend-cpu');

export { cpu, tf };

/** Loaded at its first use, so that the threads of a Transformer are spared it. */
export function tfLayers(): typeof Layers {
  return createRequire(import.meta.url)('@tensorflow/tfjs-layers');
}

/** `tf.tidy` for a result that holds no tensor, which tfjs would search for them element by element. */
export function tidyValues<T>(action: () => T): T {
  let result!: T;
  tf.tidy(() => void (result = action()));
  return result;
}

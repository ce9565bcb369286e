// The tasks of a thread that uses trained models.
import { activateBackend, type Compute, takeNotices } from '../backends/activate.js';
import { Layout } from '../models/layout.js';
import { viewTensors } from '../models/tensors.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { Transformer } from '../models/transformer/transformer.js';
import { pinThread } from '../system/cores.js';
import { type Answer, answerWith, type Query } from './text-model.js';

export interface SharedModel {
  options: TransformerOptions;
  /** In shared memory: all threads read the one copy. A process is sent its own. */
  weights: Float32Array;
}

let ensemble: Transformer[];

export async function start(
  setup: Compute & {
    models: SharedModel[];
    cores: number[];
  },
): Promise<void> {
  pinThread(setup.cores);
  await activateBackend(setup);
  ensemble = setup.models.map(({ options, weights }) => {
    const layout = new Layout(transformerParameters(options));
    return new Transformer(options, viewTensors(layout, weights));
  });
}

export function answer(query: Query): { answer: Answer; notices: string[] } {
  return { answer: answerWith(ensemble, query), notices: takeNotices() };
}

// The tasks of a thread that uses a trained model.
import { activateBackend } from '../backends/activate.js';
import type { BackendName } from '../backends/options.js';
import { Layout } from '../models/layout.js';
import { viewTensors } from '../models/tensors.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { type Answer, createModel, type Query } from './text-model.js';

export interface InferenceSetup {
  backend: BackendName;
  options: TransformerOptions;
  /** In shared memory: all threads read the one copy. */
  weights: Float32Array;
}

let model: ReturnType<typeof createModel>;
const notices: string[] = [];

export async function start({ backend, options, weights }: InferenceSetup): Promise<void> {
  await activateBackend(backend, (message) => notices.push(message));
  model = createModel(options, viewTensors(new Layout(transformerParameters(options)), weights));
}

export function answer(query: Query): { answer: Answer; notices: string[] } {
  return { answer: model.answer(query), notices: notices.splice(0) };
}

// Piscina loads the default export when a thread starts.
export default start;

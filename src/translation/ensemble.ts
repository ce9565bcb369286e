// The module from which a worker gets trained models. They bring their own weights, so their replica has none.
import { Layout } from '../models/layout.js';
import type { Model } from '../models/model.js';
import { viewTensors } from '../models/tensors.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { Transformer } from '../models/transformer/transformer.js';
import { type Answer, answerWith, type Query } from './text-model.js';

export interface TrainedModel {
  options: TransformerOptions;
  /** In shared memory: all threads read the one copy. A process is sent its own. */
  weights: Float32Array;
}

export function createModel(members: TrainedModel[]): Pick<Model<never, Query, Answer>, 'answer'> {
  const models = members.map(({ options, weights }) => {
    const layout = new Layout(transformerParameters(options));
    return new Transformer(options, viewTensors(layout, weights));
  });
  return { answer: (query) => answerWith(models, query) };
}

// The module from which a worker gets trained models. They bring their own weights, so their replica has none.
import { mapValues } from '../common/records.js';
import type { Model } from '../models/model.js';
import { tensorOn } from '../models/tensors.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { PreparedTransformer } from '../models/transformer/prepared/transformer.js';
import type { StoredWeights } from '../models/transformer/prepared/weights.js';
import { Transformer } from '../models/transformer/transformer.js';
import { type Answer, answerWith, type Query } from './text-model.js';

export interface TrainedModel {
  options: TransformerOptions;
  /** In shared memory: all threads read the one copy. A process is sent its own. */
  weights: StoredWeights;
}

export function createModel(members: TrainedModel[]): Pick<Model<never, Query, Answer>, 'answer'> {
  const models = members.map(({ options, weights }) => {
    if (Object.values(weights).some(({ matrix }) => matrix))
      return new PreparedTransformer(options, weights);
    const tensors = mapValues(weights, ({ data, shape }) => tensorOn(data, shape));
    return new Transformer(options, tensors);
  });
  return { answer: (query) => answerWith(models, query) };
}

// The module from which a worker gets its model: a Transformer that also scores and translates.
import type { Sentences, TextSlice } from '../data/batch.js';
import type { Model, Weights } from '../models/model.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { Transformer } from '../models/transformer/transformer.js';
import { beamSearch, type Hypothesis, type SearchSettings } from './beam-search.js';

export type Query =
  | { kind: 'score'; slice: TextSlice }
  | { kind: 'search'; source: Sentences; settings: SearchSettings };

/** The cost of each target token, or the hypotheses of each sentence. */
export type Answer = Float32Array | Hypothesis[][];

export function createModel(
  options: TransformerOptions,
  weights: Weights,
): Model<TextSlice, Query, Answer> {
  const model = new Transformer(options, weights);
  return {
    loss: (slice, seed) => model.loss(slice, seed),
    answer: (query) =>
      query.kind === 'score'
        ? model.tokenCosts(query.slice)
        : beamSearch(model, query.source, query.settings),
  };
}

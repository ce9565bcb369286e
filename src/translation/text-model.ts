// The module from which a worker gets its model: a Transformer that also scores and translates.
import type { Sentences, TextSlice } from '../data/batch.js';
import type { Model, Weights } from '../models/model.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { type SentenceScore, Transformer } from '../models/transformer/transformer.js';
import { beamSearch, type Hypothesis, type SearchSettings } from './beam-search.js';

export type Query =
  | { kind: 'score'; slice: TextSlice; aligned: boolean }
  | { kind: 'search'; source: Sentences; settings: SearchSettings };

/** One entry for each sentence. */
export type Answer = SentenceScore[] | Hypothesis[][];

/** All models of an ensemble search together. The first alone scores. */
export function answerWith(models: Transformer[], query: Query): Answer {
  return query.kind === 'score'
    ? models[0].score(query.slice, query.aligned)
    : beamSearch(models, query.source, query.settings);
}

export function createModel(
  options: TransformerOptions,
  weights: Weights,
): Model<TextSlice, Query, Answer> {
  const model = new Transformer(options, weights);
  return {
    // Only the plain definitions have one, and the native backend does not run those.
    hasNoCustomGradients: true,
    loss: (slice, seed) => model.loss(slice, seed),
    answer: (query) => answerWith([model], query),
  };
}

// Scores and translates sentences in batches, on whichever threads hold the model.
import { packSentences, sliceOf } from '../data/batch.js';
import { type BatchSize, cutIntoBatches, sortForBatching } from '../data/batching.js';
import type { Example } from '../data/examples.js';
import type { ModelSource } from '../models/model.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import type { SentenceScore } from '../models/transformer/transformer.js';
import type { Hypothesis, SearchSettings } from './beam-search.js';
import type { Answer, Query } from './text-model.js';

/** Has a model answer queries, in any order, and returns the answers in theirs. */
export type Ask = (queries: Query[]) => Promise<Answer[]>;

export function textModelSource(options: TransformerOptions): ModelSource {
  const module = new URL('text-model.js', import.meta.url).href;
  return { module, options, parameters: transformerParameters(options) };
}

/** One result for each example, in their order. Batches hold sentences of like length. */
async function inBatches<Result>(
  ask: Ask,
  examples: Example[],
  size: BatchSize,
  queryOf: (batch: Example[]) => Query,
): Promise<Result[]> {
  const sorted = sortForBatching(examples, 'src');
  const results = ((await ask(cutIntoBatches(sorted, size).map(queryOf))) as Result[][]).flat();
  const byExample = new Map(sorted.map((example, i) => [example, results[i]]));
  return examples.map((example) => byExample.get(example)!);
}

export function scoreExamples(
  ask: Ask,
  examples: Example[],
  size: BatchSize,
  aligned = false,
): Promise<SentenceScore[]> {
  return inBatches(ask, examples, size, (batch) => ({
    kind: 'score',
    slice: sliceOf(batch),
    aligned,
  }));
}

/** The translations of each example's source, best first. */
export function searchExamples<Line extends Example>(
  ask: Ask,
  examples: Line[],
  size: BatchSize,
  settingsOf: (batch: Line[]) => SearchSettings,
): Promise<Hypothesis[][]> {
  return inBatches(ask, examples, size, (batch) => {
    const settings = settingsOf(batch as Line[]);
    return { kind: 'search', source: packSentences(batch.map(({ sides }) => sides[0])), settings };
  });
}

// Scores and translates sentences in batches, on whichever threads hold the model.
import { consecutiveSpans } from '../backends/ops/spans.js';
import { pickOptions } from '../config/resolve.js';
import { packSentences, sliceOf } from '../data/batch.js';
import { type BatchSize, cutIntoBatches, sortForBatching } from '../data/batching.js';
import type { Example } from '../data/examples.js';
import type { Vocabulary } from '../data/vocabulary.js';
import type { ModelSource } from '../models/model.js';
import type { TransformerOptions } from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import type { Hypothesis } from './beam-search.js';
import { type SearchOptions, searchOptions } from './options.js';
import type { Answer, Query } from './text-model.js';

/** Has a model answer queries, in any order, and returns the answers in theirs. */
export type Ask = (queries: Query[]) => Promise<Answer[]>;

export function textModelSource(options: TransformerOptions): ModelSource {
  const module = new URL('text-model.js', import.meta.url).href;
  return { module, options, parameters: transformerParameters(options) };
}

/** One result for each example, in their order. Batches hold sentences of like length. */
async function inBatches<Result>(
  examples: Example[],
  size: BatchSize,
  run: (batches: Example[][]) => Promise<Result[]>,
): Promise<Result[]> {
  const sorted = sortForBatching(examples, 'src');
  const results = await run(cutIntoBatches(sorted, size));
  const byExample = new Map(sorted.map((example, i) => [example, results[i]]));
  return examples.map((example) => byExample.get(example)!);
}

/** The cost of each target token of each example. */
export function scoreExamples(
  ask: Ask,
  examples: Example[],
  size: BatchSize,
): Promise<Float32Array[]> {
  return inBatches(examples, size, async (batches) => {
    const slices = batches.map(sliceOf);
    const answers = await ask(slices.map((slice) => ({ kind: 'score', slice })));
    return slices.flatMap(({ target }, i) =>
      consecutiveSpans(target.lengths).map(({ start, length }) =>
        (answers[i] as Float32Array).subarray(start, start + length),
      ),
    );
  });
}

/** The translations of each example's source, best first. */
export function searchExamples(
  ask: Ask,
  examples: Example[],
  size: BatchSize,
  options: SearchOptions,
  target: Vocabulary,
): Promise<Hypothesis[][]> {
  const banned = options['allow-unk'] ? [] : [target.unknown];
  const settings = { options: pickOptions(searchOptions, options), end: target.end, banned };
  return inBatches(examples, size, async (batches) => {
    const sources = batches.map((batch) => packSentences(batch.map(({ sides }) => sides[0])));
    const answers = await ask(sources.map((source) => ({ kind: 'search', source, settings })));
    return (answers as Hypothesis[][][]).flat();
  });
}

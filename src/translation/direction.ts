// A memory's header says which way it was translated, which need not be the way that a model translates.
import { sum } from '../common/numbers.js';
import { type CorpusFiles, readFirstRows } from '../data/rows.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { type Ask, scoreExamples } from './inference.js';

const SAMPLE_PAIRS = 50;
const LONGEST_TOKENS = 100;
/** A model that translates the other way finds the reversed pairs several times as cheap. */
const CLEAR_RATIO = 1.5;

export function isDirectionGuessed(files: CorpusFiles, options: { languages: string[] }): boolean {
  return files.languages?.length === 2 && options.languages.length === 0;
}

/** Fails if the model explains the first pairs of a TMX file clearly better from right to left. */
export async function requireDirection(
  files: CorpusFiles,
  { vocabularies, ask }: { vocabularies: Vocabulary[]; ask: Ask },
): Promise<void> {
  const encode = (texts: string[]): number[][] =>
    texts.map((text, side) => vocabularies[side].encode(text));
  const pairs: { forward: number[][]; backward: number[][] }[] = [];
  for await (const rows of readFirstRows(files, SAMPLE_PAIRS)) {
    for (const { texts } of rows)
      pairs.push({ forward: encode(texts), backward: encode(texts.toReversed()) });
  }
  const short = pairs.filter(({ forward, backward }) =>
    [...forward, ...backward].every(({ length }) => length <= LONGEST_TOKENS),
  );
  const costOf = async (way: 'forward' | 'backward'): Promise<number> => {
    const examples = short.map((pair, line) => ({ line, sides: pair[way] }));
    const scores = await scoreExamples(ask, examples, { 'mini-batch': 10, 'mini-batch-words': 0 });
    const costs = scores.flatMap((score) => score.costs);
    return sum(costs) / costs.length;
  };
  if (!((await costOf('forward')) > CLEAR_RATIO * (await costOf('backward')))) return;
  const [source, target] = files.languages!;
  throw new Error(
    `${files.paths[0]} is from ${source} to ${target}, but the model seems to translate the other way. ` +
      `Add --languages ${target} ${source}, or to insist, --languages ${source} ${target}`,
  );
}

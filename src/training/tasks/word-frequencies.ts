// A new model's output bias starts as the words' log-frequencies, which its first updates would otherwise be spent on.
import { sum } from '../../common/numbers.js';
import { type CorpusFiles, readFirstRows } from '../../data/rows.js';
import type { Vocabulary } from '../../data/vocabulary.js';
import { isReadOnce } from '../../io/lines.js';
import type { NamedArrays } from '../../io/npz.js';
import { OUTPUT_BIAS } from '../../models/transformer/names.js';

const SAMPLE_LINES = 20_000;
/** The share of the probability that is spread over all words, so that none starts out of reach. */
const EVEN_SHARE = 0.1;

/** From the corpus's first lines. A pipe has none to spare. */
export async function frequencyBias(
  files: CorpusFiles,
  target: Vocabulary,
  words: number,
): Promise<NamedArrays | undefined> {
  if (files.paths.some(isReadOnce)) return undefined;
  const counts = new Float32Array(words);
  for await (const rows of readFirstRows(files, SAMPLE_LINES)) {
    for (const { texts } of rows) for (const id of target.encode(texts.at(-1)!)) counts[id]++;
  }
  const total = Math.max(1, sum(counts));
  // A word of average frequency gets 0.
  const data = counts.map((count) =>
    Math.log(((1 - EVEN_SHARE) * count * words) / total + EVEN_SHARE),
  );
  return new Map([[OUTPUT_BIAS, { shape: [1, words], data }]]);
}

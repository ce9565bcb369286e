// Chooses validation pairs from a training corpus.
import { crc32 } from 'node:zlib';
import { randomBits } from '../common/random.js';
import { type CorpusFiles, readRows } from './rows.js';
import { sourceKey } from './source-key.js';

/** Not the run's seed: a resume with another would validate on what it has trained. */
const SEED = 1;
/** At most one in so many different sources is held out. */
export const SOURCES_FOR_EACH_HELD_OUT = 10;

interface HeldOutPair {
  key: string;
  texts: string[];
}

interface Candidate extends HeldOutPair {
  rank: number;
}

function lowest(candidates: Map<string, Candidate>, count: number): Candidate[] {
  return [...candidates.values()]
    .toSorted((a, b) => a.rank - b.rank || (a.key < b.key ? -1 : 1))
    .slice(0, count);
}

/**
 * Up to `most` pairs with different sources: those whose sources hash lowest. So the choice does not
 * depend on the corpus's order, and memory does not grow with its size.
 */
export async function chooseHeldOut(
  files: CorpusFiles,
  most: number,
  signal?: AbortSignal,
): Promise<HeldOutPair[]> {
  const counted = most * SOURCES_FOR_EACH_HELD_OUT;
  let candidates = new Map<string, Candidate>();
  let highest = Infinity;
  for await (const rows of readRows(files, signal)) {
    for (const { texts } of rows) {
      const key = sourceKey(texts[0]);
      const rank = randomBits(SEED, crc32(key));
      if (rank > highest || candidates.has(key) || texts.some((text) => !text.trim())) continue;
      // Copies, since a part of a string keeps the whole in memory.
      candidates.set(key, structuredClone({ key, texts, rank }));
    }
    if (candidates.size < 2 * counted) continue;
    const kept = lowest(candidates, counted);
    candidates = new Map(kept.map((candidate) => [candidate.key, candidate]));
    highest = kept.at(-1)!.rank;
  }
  const count = Math.min(most, Math.floor(candidates.size / SOURCES_FOR_EACH_HELD_OUT));
  return lowest(candidates, count);
}

// The links of a whole corpus: as the lines that guided-alignment reads, and counted into a lexicon.
import { sum } from '../common/numbers.js';
import type { Lexicon } from '../shortlist/shortlist.js';
import type { Aligner, SentencePair } from './aligner.js';
import type { EncodedCorpus } from './encoded-corpus.js';
import { type Link, symmetrize } from './symmetrize.js';

function linksOf(pair: SentencePair, aligner: Aligner): Link[] {
  const [sourceOf, targetOf] = aligner.align(pair);
  return symmetrize(sourceOf, targetOf);
}

/** A line such as `0-0 1-2` for each line of the corpus, many at a time. */
export async function* alignmentLines(
  corpus: EncodedCorpus,
  aligner: Aligner,
): AsyncGenerator<string> {
  const lineOf = (pair?: SentencePair): string =>
    (pair ? linksOf(pair, aligner) : []).map(([source, target]) => `${source}-${target}`).join(' ');
  for await (const pairs of corpus.read()) yield `${pairs.map(lineOf).join('\n')}\n`;
}

/** A target token's probability is its share of the source token's links. */
export async function countLinks(corpus: EncodedCorpus, aligner: Aligner): Promise<Lexicon> {
  const lexicon: Lexicon = [];
  for await (const pairs of corpus.read()) {
    for (const pair of pairs) {
      if (!pair) continue;
      for (const [i, j] of linksOf(pair, aligner)) {
        // Only a pair that the aligner holds is counted, so that its limit bounds the lexicon too.
        if (!aligner.holds(pair[0][i], pair[1][j])) continue;
        const counts = (lexicon[pair[0][i]] ??= new Map());
        counts.set(pair[1][j], (counts.get(pair[1][j]) ?? 0) + 1);
      }
    }
  }
  for (const counts of lexicon) {
    if (!counts) continue;
    const total = sum(counts.values());
    for (const [target, count] of counts) counts.set(target, count / total);
  }
  return lexicon;
}

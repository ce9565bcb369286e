// Subword regularisation (Kudo, 2018): a segmentation is drawn with probability p(pieces)^alpha.
import { sum } from '../../common/numbers.js';
import type { Random } from '../../common/random.js';
import { type Piece, PieceType } from './read-spm.js';
import { type Sampler, SPACE } from '../vocabulary.js';

const MOST_LATTICES = 200_000;

/** A piece that ends at some offset, and the chance that a segmentation up to there ends in it. */
interface Edge {
  id: number;
  start: number;
  chance: number;
}

/** For each offset in a text, the edges that end there. */
type Lattice = Edge[][];

function draw(edges: Edge[], random: Random): Edge {
  let left = random.uniform();
  return edges.find(({ chance }) => (left -= chance) < 0) ?? edges[0];
}

/** Works on the best segmentation, whose pieces spell out the normalised text. */
export function unigramSampler(pieces: Piece[], alpha: number): Sampler {
  const isNormal = (id: number): boolean => pieces[id].type === PieceType.normal;
  const ids = new Map(
    pieces.flatMap(({ text }, id) => (isNormal(id) ? [[text, id] as const] : [])),
  );
  const longest = pieces.reduce((most, { text }) => Math.max(most, text.length), 0);
  // Where no piece spans a space, words are independent, and a word's lattice serves again and again.
  const byWords = pieces.every(({ text }) => !text.includes(SPACE, 1));
  const continues = (id: number): boolean =>
    isNormal(id) && !(byWords && pieces[id].text.startsWith(SPACE));
  const lattices = new Map<string, Lattice>();

  function latticeOf(text: string): Lattice {
    const lattice: Lattice = [[]];
    /** The log of the summed weights of all segmentations up to each offset. */
    const logTotals = [0];
    for (let end = 1; end <= text.length; end++) {
      const found = [];
      for (let start = Math.max(0, end - longest); start < end; start++) {
        const id = logTotals[start] > -Infinity ? ids.get(text.slice(start, end)) : undefined;
        if (id !== undefined)
          found.push({ id, start, logWeight: logTotals[start] + alpha * pieces[id].score });
      }
      const top = Math.max(...found.map(({ logWeight }) => logWeight));
      const logTotal = top + Math.log(sum(found.map(({ logWeight }) => Math.exp(logWeight - top))));
      logTotals.push(logTotal);
      lattice.push(
        found.map(({ id, start, logWeight }) => ({
          id,
          start,
          chance: Math.exp(logWeight - logTotal),
        })),
      );
    }
    if (byWords && lattices.size < MOST_LATTICES) lattices.set(text, lattice);
    return lattice;
  }

  return (best, random) => {
    const result: ReturnType<Sampler> = [];
    for (let at = 0; at < best.length;) {
      // Unknown, byte, control and user-defined pieces stay, and the runs between them are drawn anew.
      if (!isNormal(best[at])) {
        result.push({ id: best[at], first: at, last: at++ });
        continue;
      }
      let text = '';
      const owners: number[] = [];
      for (; at < best.length && (text === '' || continues(best[at])); at++) {
        text += pieces[best[at]].text;
        while (owners.length < text.length) owners.push(at);
      }
      const lattice = lattices.get(text) ?? latticeOf(text);
      const insertAt = result.length;
      for (let end = text.length; end > 0;) {
        const { id, start } = draw(lattice[end], random);
        result.splice(insertAt, 0, { id, first: owners[start], last: owners[end - 1] });
        end = start;
      }
    }
    return result;
  };
}

// Subword regularisation (Kudo, 2018): a segmentation is drawn with probability p(pieces)^alpha.
import type { Random } from '../common/random.js';
import { type Piece, PieceType } from './sentencepiece-model.js';
import type { Sampler } from './vocabulary.js';

interface Edge {
  id: number;
  start: number;
  /** The log of the summed weights of all segmentations that end in this edge. */
  logWeight: number;
}

function logSum(edges: Edge[]): number {
  const top = Math.max(...edges.map(({ logWeight }) => logWeight));
  return (
    top + Math.log(edges.reduce((total, { logWeight }) => total + Math.exp(logWeight - top), 0))
  );
}

function draw(edges: Edge[], logTotal: number, random: Random): Edge {
  let left = random.uniform();
  return edges.find(({ logWeight }) => (left -= Math.exp(logWeight - logTotal)) < 0) ?? edges[0];
}

/** Works on the best segmentation, whose pieces spell out the normalised text. */
export function unigramSampler(pieces: Piece[], alpha: number): Sampler {
  const isNormal = (id: number): boolean => pieces[id].type === PieceType.normal;
  const ids = new Map(
    pieces.flatMap(({ text }, id) => (isNormal(id) ? [[text, id] as const] : [])),
  );
  const longest = pieces.reduce((most, { text }) => Math.max(most, text.length), 0);

  /** The pieces of one random segmentation, each with the offsets that it covers. */
  function segment(text: string, random: Random): { id: number; start: number; end: number }[] {
    const edgesTo: Edge[][] = [[]];
    const logTotals = [0];
    for (let end = 1; end <= text.length; end++) {
      const edges: Edge[] = [];
      for (let start = Math.max(0, end - longest); start < end; start++) {
        const id = logTotals[start] > -Infinity ? ids.get(text.slice(start, end)) : undefined;
        if (id !== undefined)
          edges.push({ id, start, logWeight: logTotals[start] + alpha * pieces[id].score });
      }
      edgesTo.push(edges);
      logTotals.push(edges.length > 0 ? logSum(edges) : -Infinity);
    }
    const drawn = [];
    for (let end = text.length; end > 0; end = drawn[0].start) {
      drawn.unshift({ ...draw(edgesTo[end], logTotals[end], random), end });
    }
    return drawn;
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
      for (; at < best.length && isNormal(best[at]); at++) {
        text += pieces[best[at]].text;
        while (owners.length < text.length) owners.push(at);
      }
      for (const { id, start, end } of segment(text, random)) {
        result.push({ id, first: owners[start], last: owners[end - 1] });
      }
    }
    return result;
  };
}

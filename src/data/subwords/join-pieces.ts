// Joins pieces into text. The library takes as long for that as for cutting, and translation waits on it.
import { SPACE } from '../vocabulary.js';
import { type Normalization, PieceType } from './read-spm.js';
import type { Segmenter } from './segmenter.js';

/** Gives what the library gives. Ordinary pieces are looked up, and all else is left to the library. */
export function pieceJoiner(
  { pieces, processor }: Segmenter,
  { denormalizes, hasSpacesLast }: Normalization,
): (ids: number[]) => string {
  const byLibrary = (ids: number[]): string => processor.decodeIds(Int32Array.from(ids));
  if (denormalizes || hasSpacesLast) return byLibrary;
  // Both are filled as ids come. At the start of a text, a piece may lose its space.
  const atStart = new Map<number, string>();
  const within = new Map<number, string>();

  function textOf(id: number, isFirst: boolean): string {
    const known = isFirst ? atStart : within;
    let text = known.get(id);
    if (text === undefined) {
      if (pieces[id]?.type !== PieceType.normal) text = '';
      else text = isFirst ? byLibrary([id]) : pieces[id].text.replaceAll(SPACE, ' ');
      known.set(id, text);
    }
    return text;
  }

  return (ids) => {
    const texts = ids.map((id, i) => textOf(id, i === 0));
    return texts.includes('') ? byLibrary(ids) : texts.join('');
  };
}

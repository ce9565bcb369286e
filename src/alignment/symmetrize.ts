import { UNALIGNED } from './aligner.js';

export type Link = [source: number, target: number];

/** Those that share a token come before the diagonal ones. */
// prettier-ignore
const NEIGHBOURS: Link[] = [[-1, 0], [0, -1], [1, 0], [0, 1], [-1, -1], [-1, 1], [1, -1], [1, 1]];

/**
 * Joins the alignments of the two directions by grow-diag-final-and (Koehn and others, 2005). It starts
 * from the links that both have, and adds those that either has: first the neighbours of a link, if one
 * of their tokens has none yet, and at last any whose two tokens have none. The result is sorted.
 */
export function symmetrize(sourceOf: number[], targetOf: number[]): Link[] {
  const links: Link[] = [];
  const isSourceLinked = targetOf.map(() => false);
  const isTargetLinked = sourceOf.map(() => false);
  function add(source: number, target: number): void {
    links.push([source, target]);
    isSourceLinked[source] = true;
    isTargetLinked[target] = true;
  }
  function addIfBothFree(source: number, target: number): void {
    if (source === UNALIGNED || target === UNALIGNED) return;
    if (!isSourceLinked[source] && !isTargetLinked[target]) add(source, target);
  }

  for (const [source, target] of targetOf.entries())
    if (target !== UNALIGNED && sourceOf[target] === source) add(source, target);
  // The loop also reaches the links that it adds.
  for (const link of links) {
    for (const step of NEIGHBOURS) {
      const source = link[0] + step[0];
      const target = link[1] + step[1];
      if (source < 0 || target < 0 || source >= targetOf.length || target >= sourceOf.length)
        continue;
      const isProposed = sourceOf[target] === source || targetOf[source] === target;
      if (isProposed && !(isSourceLinked[source] && isTargetLinked[target])) add(source, target);
    }
  }
  for (const [target, source] of sourceOf.entries()) addIfBothFree(source, target);
  for (const [source, target] of targetOf.entries()) addIfBothFree(source, target);
  return links.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
}

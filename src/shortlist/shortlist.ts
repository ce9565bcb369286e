// A lexical shortlist: the target tokens that each source token may be translated into.
import { sum } from '../common/numbers.js';
import type { Vocabulary } from '../data/vocabulary.js';

export interface Shortlist {
  /** Target ids below this are always candidates. */
  first: number;
  /** The most targets that a source token was given. */
  best: number;
  /** For each source id, where its targets begin. One more entry ends the last. */
  offsets: Uint32Array;
  /** In ascending order for each source id. */
  targets: Uint32Array;
}

/** The probability of each target id, given one source token. */
export type Translations = Map<number, number>;

/** The translations of each source id. A token that has none may be a hole. */
export type Lexicon = (Translations | undefined)[];

/** Marian's 8-bit products need so many rows at a time. */
const CANDIDATE_MULTIPLE = 8;

/** The hash of a vocabulary's tokens, without that of its segmenter. */
export function tableFingerprint(vocabulary: Vocabulary): string {
  return vocabulary.fingerprint().split('-')[0];
}

export function haveSameIds([source, target]: Vocabulary[]): boolean {
  return source === target || tableFingerprint(source) === tableFingerprint(target);
}

/** Likeliest first. As in Marian, the higher id wins a tie. */
export function ranked(
  translations: Translations = new Map(),
): [id: number, probability: number][] {
  return [...translations].toSorted(([a, ofA], [b, ofB]) => ofB - ofA || b - a);
}

/** `rows` has the targets of each source id, in any order. */
export function shortlistOf(rows: Iterable<number>[], first: number, best: number): Shortlist {
  const sorted = rows.map((row) => Uint32Array.from(new Set(row)).toSorted());
  const offsets = new Uint32Array(rows.length + 1);
  const targets = new Uint32Array(sum(sorted.map(({ length }) => length)));
  for (const [source, row] of sorted.entries()) {
    targets.set(row, offsets[source]);
    offsets[source + 1] = offsets[source] + row.length;
  }
  return { first, best, offsets, targets };
}

/** Keeps the `best` likeliest translations of each of so many source ids. */
export function pruned(lexicon: Lexicon, sources: number, first: number, best: number): Shortlist {
  const rows = Array.from({ length: sources }, (_, source) =>
    ranked(lexicon[source])
      .slice(0, best)
      .map(([id]) => id),
  );
  return shortlistOf(rows, first, best);
}

/** None for an id past the table. */
export function targetsOf({ offsets, targets }: Shortlist, source: number): Uint32Array {
  if (source + 1 >= offsets.length) return new Uint32Array();
  return targets.subarray(offsets[source], offsets[source + 1]);
}

/** Returns a function from the source ids of a batch to its candidates, in ascending order. */
export function candidateChooser(
  shortlist: Shortlist,
  vocabularies: Vocabulary[],
): (sources: Iterable<number>) => Int32Array {
  const { size, end } = vocabularies[1];
  const copiesSource = haveSameIds(vocabularies);
  return (sources) => {
    const isChosen = new Uint8Array(size).fill(1, 0, shortlist.first);
    // Marian counts on the end marker being id 0. Without it no translation would end.
    isChosen[end] = 1;
    for (const source of new Set(sources)) {
      if (copiesSource) isChosen[source] = 1;
      for (const target of targetsOf(shortlist, source)) isChosen[target] = 1;
    }
    let count = 0;
    for (let id = 0; id < size; id++) count += isChosen[id];
    for (let id = 0; id < size && count % CANDIDATE_MULTIPLE !== 0; id++) {
      count += 1 - isChosen[id];
      isChosen[id] = 1;
    }
    const candidates = new Int32Array(count);
    for (let id = 0, at = 0; id < size; id++) if (isChosen[id]) candidates[at++] = id;
    return candidates;
  };
}

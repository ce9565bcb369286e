// The text that subwords are learnt from, as its different words and how often each occurs.
import { sum } from '../../../common/numbers.js';
import type { Rules } from '../charsmap.js';
import { normalize } from './normalization.js';

/** Ends each word, and stands for each character that is too rare to get a piece. */
export const BOUNDARY = 0;

/** A word is a run of one script, with the space before it. No piece reaches over a word's end. */
export interface Words {
  /** Code points, with a BOUNDARY after each word. */
  text: Int32Array;
  /** For each position in `text`, how often its word occurs. */
  counts: Uint32Array;
}

/** A part of `Words.text`, and how often it occurs or is used. */
export interface Substring {
  start: number;
  length: number;
  count: number;
}

/** Japanese mixes three scripts within a word. Scripts that are not listed count as one. */
const SCRIPTS = [
  ...'Latin Cyrillic Greek Arabic Hebrew Devanagari Thai Hangul'
    .split(' ')
    .map((name) => String.raw`\p{sc=${name}}`),
  String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー`,
];
/** A Map is emptied at this size, to bound its memory. A word may then be listed more than once. */
const MOST_IN_MAP = 2 ** 21;

function wordPattern(splitsDigits: boolean): RegExp {
  const listed = SCRIPTS.join('');
  const common = String.raw`[\p{sc=Common}--[ ー${splitsDigits ? '0-9' : ''}]]`;
  const others = String.raw`[^${listed}\p{sc=Common}]`;
  const runs = [...SCRIPTS, common, others].map((set) => String.raw`[${set}\p{sc=Inherited}]+`);
  return new RegExp(` ?(?:${runs.join('|')})${splitsDigits ? '| (?=[0-9])|[0-9]' : ''}`, 'gv');
}

function pack(occurrences: Map<string, number>): Words {
  let room = 0;
  for (const word of occurrences.keys()) room += word.length + 1;
  const text = new Int32Array(room);
  const counts = new Uint32Array(room);
  let end = 0;
  for (const [word, count] of occurrences) {
    const start = end;
    for (const character of word) text[end++] = character.codePointAt(0)!;
    counts.fill(count, start, end);
    text[end++] = BOUNDARY;
  }
  return { text: text.subarray(0, end), counts: counts.subarray(0, end) };
}

function concatenate(parts: Words[]): Words {
  const length = sum(parts.map(({ text }) => text.length));
  const all = { text: new Int32Array(length), counts: new Uint32Array(length) };
  let end = 0;
  for (const { text, counts } of parts) {
    all.text.set(text, end);
    all.counts.set(counts, end);
    end += text.length;
  }
  return all;
}

export async function readWords(
  lines: AsyncIterable<string[]>,
  rules: Rules,
  splitsDigits: boolean,
): Promise<Words> {
  const pattern = wordPattern(splitsDigits);
  const parts: Words[] = [];
  const occurrences = new Map<string, number>();
  for await (const group of lines) {
    for (const line of group) {
      for (const word of ` ${normalize(line, rules)}`.match(pattern) ?? [])
        occurrences.set(word, (occurrences.get(word) ?? 0) + 1);
    }
    if (occurrences.size < MOST_IN_MAP) continue;
    parts.push(pack(occurrences));
    occurrences.clear();
  }
  return concatenate([...parts, pack(occurrences)]);
}

/**
 * The most frequent characters, as many as make up the share `coverage` of the text. The others are
 * replaced with BOUNDARY in `words`.
 */
export function keepAlphabet({ text, counts }: Words, coverage: number): Substring[] {
  const characters = new Map<number, Substring>();
  for (let start = 0; start < text.length; start++) {
    if (text[start] === BOUNDARY) continue;
    const known = characters.get(text[start]);
    if (known) known.count += counts[start];
    else characters.set(text[start], { start, length: 1, count: counts[start] });
  }
  const ranked = [...characters.values()].toSorted(
    (a, b) => b.count - a.count || text[a.start] - text[b.start],
  );
  let uncovered = coverage * sum(ranked.map(({ count }) => count));
  const alphabet: Substring[] = [];
  for (const character of ranked) {
    // Without a piece for the space, no translation could have one.
    if (uncovered > 0 || text[character.start] === 0x20) alphabet.push(character);
    uncovered -= character.count;
  }
  const kept = new Set(alphabet.map(({ start }) => text[start]));
  for (let i = 0; i < text.length; i++) if (!kept.has(text[i])) text[i] = BOUNDARY;
  return alphabet;
}

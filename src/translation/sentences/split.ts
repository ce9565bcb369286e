// Finds the sentences of a line.
import { endsSentence } from './abbreviations.js';

/** Each step of Intl.Segmenter copies its whole text, so a long line is given to it in windows. */
const WINDOW = 1024;
/** How much of the text on each side decides a boundary. */
const CONTEXT = 64;

/** Most lines of a corpus have no possible boundary, and need no segmenter. */
const MAY_HAVE_BOUNDARY = /[\p{Sentence_Terminal}\n\r\u0085\u2028\u2029]\s{0,3}[^]/u;
const FULL_STOP = /(?<!\.)\.$/;
/** What still belongs to the sentence before: empty lines, and French's closing mark, which follows a space. */
const TAIL = /^\s*(?:»(?:\s+|$))?/;

let segmenter: Intl.Segmenter | undefined;

/** Where Unicode's rules begin a sentence, but for 0. */
function* boundariesIn(line: string): Generator<number> {
  // A fixed locale, so that the system's cannot change a translation.
  segmenter ??= new Intl.Segmenter('en', { granularity: 'sentence' });
  // The rules take "left. 20 people" for an abbreviation, as in "ca. 20 people". `endsSentence` knows those.
  const text = line.replaceAll(/(\p{L}\.\s+)\d/gu, '$1N');
  for (let from = 0; from < text.length; from += WINDOW) {
    const start = Math.max(0, from - CONTEXT);
    for (const { index } of segmenter.segment(text.slice(start, from + WINDOW + CONTEXT))) {
      const at = start + index;
      if (at > from && at <= from + WINDOW) yield at;
    }
  }
}

/** `before` ends with the spaces that precede the boundary. */
function isBoundary(before: string, after: string): boolean {
  const ending = before.trimEnd();
  const gap = before.slice(ending.length);
  if (gap.includes('\n')) return true;
  // As in a web address. Only scripts without spaces, or with their own marks, go on without a gap.
  if (!gap && /[.?!][^\p{L}\p{N}]*$/u.test(ending) && !/^\p{Lo}/u.test(after)) return false;
  // As in: "Stop!" she said. 「行こう。」と言った。
  if (/^[\p{Pd}\s]*(?!\p{Script=Georgian})\p{Ll}/u.test(after)) return false;
  if (/[」』]$/.test(ending) && /^(?:と|って)/.test(after)) return false;
  return !FULL_STOP.test(ending) || endsSentence(ending.slice(0, -1), after);
}

const hasWord = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

/** The sentences, each with the spaces after it. Together they are the line, and there is at least one. */
export function splitSentences(line: string): string[] {
  if (!MAY_HAVE_BOUNDARY.test(line)) return [line];
  const starts = [0];
  let previous = 0;
  let hasContent = false;
  for (const boundary of boundariesIn(line)) {
    const at = boundary + TAIL.exec(line.slice(boundary, boundary + CONTEXT))![0].length;
    // A model would invent a translation for marks alone, so they stay with a neighbour.
    hasContent ||= hasWord(line.slice(previous, at));
    previous = at;
    const before = line.slice(Math.max(starts.at(-1)!, at - CONTEXT), at);
    if (!hasContent || !isBoundary(before, line.slice(at, at + CONTEXT))) continue;
    starts.push(at);
    hasContent = false;
  }
  if (starts.length > 1 && !hasWord(line.slice(starts.at(-1)))) starts.pop();
  return starts.map((start, i) => line.slice(start, starts[i + 1]));
}

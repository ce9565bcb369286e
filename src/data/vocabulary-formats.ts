// The text of a vocabulary of whole tokens: YAML, JSON, or one word a line.
import type { State } from 'js-yaml';
import { excerpt } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { range, sum, withCommas } from '../common/numbers.js';
import { shellWord } from '../common/scripts.js';
import { formatYaml, parseMapping } from '../io/yaml.js';
import { END, UNKNOWN } from './vocabulary.js';

export type TextKind = 'json' | 'yaml' | 'text';
type Entry = [word: string, id: number];

const MOST = LIMITS.vocabularyEntries;

/** YAML forbids these in a key, but yaml-cpp reads them, and Marian's and OPUS-MT's files have them. */
const NEEDS_QUOTES = /\r(?!\n)|[^\P{Cc}\t\n\r\x85]|[\uFFFE\uFFFF]/u;
const QUOTED_KEY = /(?<=(?:^|\n)(?:\? )?)"[^\n ]*"(?=\n?: \d)/g;
const UNQUOTED_KEY = /(?<=(?:^|\n)(?:\? )?)[^\n "'{][^\n ]*(?=\n?: \d)/g;

/** yaml-cpp reads these two escapes as single bytes, which are not UTF-8. */
const SAFER_ESCAPES: Record<string, string> = { '\\_': '\\xA0', '\\N': '\\x85' };
/** A longer key needs `?` before it. yaml-cpp counts its bytes, and js-yaml its characters. */
const LONGEST_SIMPLE_KEY = 1000;

function requireFewLines(text: string): void {
  // JSON has two lines more than entries.
  for (let lines = 0, at = 0; (at = text.indexOf('\n', at) + 1);) {
    if (++lines > MOST + 2) throw pastLimit('it has', MOST, 'entries');
  }
}

function withQuotedKeys(text: string): string {
  if (!NEEDS_QUOTES.test(text)) return text;
  return text
    .replaceAll(QUOTED_KEY, (key) =>
      key.replaceAll(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1)),
    )
    .replaceAll(UNQUOTED_KEY, (key) => (NEEDS_QUOTES.test(key) ? JSON.stringify(key) : key));
}

function entryOf(word: string, id: unknown): Entry {
  if (typeof id === 'string' && /^\d+$/.test(id)) return [word, Number(id)];
  throw new Error(`The entry for ${excerpt(word)} is not of the form "word: id"`);
}

/** Keys are read as they are written: `null`, `1e3` and `true` are words like any other. */
function parseYamlEntries(text: string): Entry[] {
  let nodes = 0;
  let isLeaf = false;
  /** Words and ids by turns. The parsed mapping has only the last id of a repeated word. */
  const scalars: string[] = [];
  function listener(event: string, { result }: State): void {
    // Any number of entries fit on one line. Each is two nodes, and a long key's is three.
    if (event === 'open' && ++nodes > 2.1 * MOST) throw pastLimit('it has', MOST, 'entries');
    if (event === 'close' && isLeaf && typeof result === 'string') scalars.push(result);
    isLeaf = event === 'open';
  }
  const mapping = parseMapping(withQuotedKeys(text), { listener, json: true });
  const entries = Object.entries(mapping).map(([word, id]) => entryOf(word, id));
  if (scalars.length <= 2 * entries.length) return entries;
  return range(Math.ceil(scalars.length / 2)).map((i) =>
    entryOf(scalars[2 * i], scalars[2 * i + 1]),
  );
}

/** Not a regular expression, which would take quadratic time over a run of them elsewhere. */
function withoutLast(characters: string, text: string): string {
  let end = text.length;
  while (end > 0 && characters.includes(text[end - 1])) end--;
  return text.slice(0, end);
}

/** The field that has the word, in the lists of subword-nmt, fairseq and SentencePiece, and of `uniq -c`. */
const COUNTED_LINES: [field: number, line: RegExp][] = [
  [1, /^[^ \t]+[ \t]+-?\d[\d.e+-]*( #fairseq:overwrite)?$/],
  [2, /^\d+[ \t]+[^ \t]+$/],
];

/** Such lines would match no token. One alone proves nothing, since a word may have a tab in it. */
function requireNoCounts(lines: string[], path: string): void {
  const words = lines.filter((line) => line !== END && line !== UNKNOWN);
  for (const [field, pattern] of COUNTED_LINES) {
    const counted = words.filter((line) => pattern.test(line));
    if (counted.length <= words.length / 2) continue;
    const has = (word: string): boolean =>
      lines.some((line) => line === word || line.split(/[ \t]+/)[field - 1] === word);
    const added = [END, UNKNOWN].filter((word) => !has(word)).map((word) => `print "${word}"`);
    const begin = added.length > 0 ? `BEGIN { ${added.join('; ')} } ` : '';
    // $NF is also right for a line that has a word alone.
    const program = `${begin}{ print ${field === 1 ? '$1' : '$NF'} }`;
    throw new Error(
      `Line ${lines.indexOf(counted[0]) + 1}, "${excerpt(counted[0])}", has a count or score beside ` +
        'its word, but a line must be a word alone. Give the file that this makes: ' +
        `awk '${program}' < ${shellWord(path)} > ${shellWord(`${path}.words`)}`,
    );
  }
}

/** One word a line, numbered from 0. */
function parseTextEntries(text: string, path: string): Entry[] {
  if (/^\S+: \d/.test(text)) throw new Error('It has ids, so its name must end in .yml');
  if (/^\S+\r[^\r\n]/.test(text))
    throw new Error('Its lines must end in a line feed, not in a carriage return alone');
  const words = withoutLast(' \r\n', text)
    .split('\n')
    .map((line) => withoutLast(' \r', line).replace(/^ +/, ''));
  requireNoCounts(words, path);
  const seen = new Set<string>();
  return words.map((word, id) => {
    if (word === '') throw new Error(`Line ${id + 1} is empty`);
    // With no ids written down, it is unclear whether the repeat takes one.
    if (seen.has(word))
      throw new Error(`"${excerpt(word)}" is listed twice, the second time in line ${id + 1}`);
    seen.add(word);
    return [word, id];
  });
}

/**
 * As in Marian, a word with two ids has the first: marian-vocab lists `<unk>` again if the text has
 * it. The second id stays unused, and `size` counts it.
 */
export function parseVocabulary(
  text: string,
  kind: TextKind,
  path: string,
): { ids: Map<string, number>; size: number } {
  requireFewLines(text);
  const ids = new Map<string, number>();
  let size = 0;
  for (const [word, id] of kind === 'text'
    ? parseTextEntries(text, path)
    : parseYamlEntries(text)) {
    if (id >= MOST) throw pastLimit(`the id of "${excerpt(word)}" needs`, MOST, 'entries');
    if (!ids.has(word)) ids.set(word, id);
    size = Math.max(size, id + 1);
  }
  return { ids, size };
}

function yamlEntry(word: string, id: number): string {
  let key = formatYaml({ [word]: 0 }).replace(/^\? |\n?: 0\n$/g, '');
  if (key.startsWith('"'))
    key = key.replaceAll(/\\./g, (escape) => SAFER_ESCAPES[escape] ?? escape);
  return Buffer.byteLength(key) > LONGEST_SIMPLE_KEY ? `? ${key}\n: ${id}\n` : `${key}: ${id}\n`;
}

function linesOf(words: string[], kind: TextKind): string[] {
  if (kind === 'yaml') return words.map(yamlEntry);
  // A carriage return at the end of a word would be read as part of the line's end.
  if (kind === 'text')
    return words.filter((word) => !word.endsWith('\r')).map((word) => `${word}\n`);
  const comma = (id: number): string => (id < words.length - 1 ? ',' : '');
  return [
    '{\n',
    ...words.map((word, id) => `  ${JSON.stringify(word)}: ${id}${comma(id)}\n`),
    '}\n',
  ];
}

/** Refuses to make what could not be read again. */
export function formatVocabulary(words: string[], kind: TextKind = 'yaml'): string {
  const lines = linesOf(words, kind);
  if (sum(lines.map((line) => Buffer.byteLength(line))) > LIMITS.vocabularyBytes) {
    const subject = `A vocabulary of these ${withCommas(words.length)} words takes`;
    throw pastLimit(subject, LIMITS.vocabularyBytes, 'bytes');
  }
  return lines.join('');
}

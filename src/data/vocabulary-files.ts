import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { isMap, isScalar, parseDocument } from 'yaml';
import { replaceFile } from '../io/files.js';
import { readLineGroups } from '../io/lines.js';
import { formatYamlEntries, readYamlWith } from '../io/yaml.js';
import { END, splitWords, UNKNOWN, type Vocabulary, WordVocabulary } from './vocabulary.js';

/** Keys are read as they are written: `null`, `1e3` and `true` are words like any other. */
function parseYamlVocabulary(text: string): Map<string, number> {
  // The parser's own check for repeated keys takes quadratic time.
  const { contents, errors } = parseDocument(text, { schema: 'failsafe', uniqueKeys: false });
  if (errors.length > 0) throw errors[0];
  if (!isMap(contents)) throw new Error('Expected lines of the form "word: id"');
  const ids = new Map<string, number>();
  for (const { key, value } of contents.items) {
    const word = String(key);
    if (!isScalar(key) || !isScalar(value) || !/^\d{1,8}$/.test(String(value))) {
      throw new Error(`The entry for ${word} is not of the form "word: id"`);
    }
    if (ids.has(word)) throw new Error(`"${word}" is listed twice`);
    ids.set(word, Number(value.value));
  }
  return ids;
}

/** With a `limit`, words whose id is that or more become unknown. */
export async function readVocabulary(path: string, limit = 0): Promise<Vocabulary> {
  return readYamlWith(path, 'vocabulary', (text) => {
    const entries = [...parseYamlVocabulary(text)];
    return new WordVocabulary(new Map(entries.filter(([, id]) => !limit || id < limit)));
  });
}

/** The words of a text, most frequent first, after the two special ones. */
export async function collectWords(lines: AsyncIterable<string[]>, limit = 0): Promise<string[]> {
  const counts = new Map<string, number>();
  for await (const group of lines) {
    for (const word of group.flatMap(splitWords)) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  counts.delete(END);
  counts.delete(UNKNOWN);
  // Ties go by UTF-8 bytes, as in Marian.
  const words = [...counts]
    .map(([word, count]) => ({ word, count, bytes: Buffer.from(word) }))
    .toSorted((a, b) => b.count - a.count || a.bytes.compare(b.bytes))
    .map(({ word }) => word);
  return [END, UNKNOWN, ...words].slice(0, limit >= 2 ? limit : undefined);
}

export function formatVocabulary(words: string[]): string {
  return formatYamlEntries(words.map((word, id) => [word, id]));
}

async function* linesOfAll(paths: string[]): AsyncGenerator<string[]> {
  for (const path of paths) yield* readLineGroups(path);
}

/** Reads one vocabulary for each path. A path that is given twice is read once. */
export async function readVocabularies(paths: string[], limits: number[]): Promise<Vocabulary[]> {
  const vocabularies: Vocabulary[] = [];
  for (const [i, path] of paths.entries()) {
    const twin = paths.findIndex((other, j) => other === path && limits[j] === limits[i]);
    vocabularies.push(vocabularies[twin] ?? (await readVocabulary(path, limits[i])));
  }
  return vocabularies;
}

/** Makes each vocabulary that does not exist, from all the corpus files that it is for. */
export async function createMissingVocabularies(
  paths: string[],
  corpusPaths: string[],
  limits: number[],
  logger: Logger,
): Promise<void> {
  for (const [i, path] of paths.entries()) {
    if (existsSync(path)) continue;
    const sources = corpusPaths.filter((_, side) => paths[side] === path);
    logger.info(`[data] Creating vocabulary ${path} from ${sources.join(', ')}`);
    await replaceFile(path, formatVocabulary(await collectWords(linesOfAll(sources), limits[i])));
  }
}

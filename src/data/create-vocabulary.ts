import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { inContext } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import type { Values } from '../config/option.js';
import { replaceFile, requireWritable } from '../io/files.js';
import { isReadOnce } from '../io/lines.js';
import type { creationOptions } from './options.js';
import { type CorpusFiles, readRows } from './rows.js';
import { trainSentencePiece } from './subwords/training/train-sentencepiece.js';
import { kindOf } from './vocabulary-files.js';
import { formatVocabulary } from './vocabulary-formats.js';
import { END, splitWords, UNKNOWN } from './vocabulary.js';

type Options = Values<typeof creationOptions> & { 'dim-vocabs': number[] };

async function countWords(lines: AsyncIterable<string[]>): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  let bytes = 0;
  for await (const group of lines) {
    for (const word of group.flatMap(splitWords)) {
      const times = counts.get(word);
      if (times) {
        counts.set(word, times + 1);
        continue;
      }
      // A copy, since a part of a string keeps the whole in memory.
      const copy = Buffer.from(word);
      counts.set(String(copy), 1);
      bytes += copy.length;
      if (counts.size > LIMITS.distinctWords)
        throw pastLimit('The text has', LIMITS.distinctWords, 'different words');
      if (bytes > LIMITS.vocabularyBytes)
        throw pastLimit("The text's different words take", LIMITS.vocabularyBytes, 'bytes');
    }
  }
  return counts;
}

/** The words of a text, most frequent first, after the two special ones. */
export async function collectWords(lines: AsyncIterable<string[]>, limit = 0): Promise<string[]> {
  const counts = await countWords(lines);
  counts.delete(END);
  counts.delete(UNKNOWN);
  const size = Math.min(counts.size + 2, limit >= 2 ? limit : Infinity);
  if (size > LIMITS.vocabularyEntries) {
    const unit = 'entries. Keep fewer with dim-vocabs, or with max-size for the vocab command';
    throw pastLimit('The vocabulary would have', LIMITS.vocabularyEntries, unit);
  }
  // Ties go by UTF-8 bytes, as in Marian.
  const words = [...counts]
    .map(([word, times]) => ({ word, times, bytes: Buffer.from(word).toString('latin1') }))
    .toSorted((a, b) => b.times - a.times || (a.bytes < b.bytes ? -1 : 1))
    .map(({ word }) => word);
  return [END, UNKNOWN, ...words].slice(0, size);
}

/** Whole rows are read, so that a faulty corpus fails before it leaves a vocabulary behind. */
async function* linesOf(
  corpus: CorpusFiles,
  sides: number[],
  signal?: AbortSignal,
): AsyncGenerator<string[]> {
  for await (const rows of readRows(corpus, signal)) {
    yield rows.flatMap(({ texts }) => sides.map((side) => texts[side]));
  }
}

/** Makes each vocabulary that does not exist, from all the sides of the corpus that it is for. Returns their paths. */
export async function createMissingVocabularies(
  paths: string[],
  corpus: CorpusFiles,
  options: Options,
  logger: Logger,
  signal?: AbortSignal,
): Promise<string[]> {
  const created: string[] = [];
  for (const file of paths) {
    if (existsSync(file)) continue;
    if (corpus.paths.some(isReadOnce)) {
      throw new Error(
        `The vocabulary ${file} does not exist, and cannot be made from standard input or a pipe`,
      );
    }
    requireWritable(file, 'vocabulary');
    const sides = [...paths.keys()].filter((side) => resolve(paths[side]) === resolve(file));
    const size = Math.max(...sides.map((side) => options['dim-vocabs'][side] ?? 0));
    const kind = kindOf(file);
    if (kind === 'subwords') throw new Error(`The vocabulary ${file} does not exist`);
    const lines = linesOf(corpus, sides, signal);
    logger.info(`[data] Creating vocabulary ${file}`);
    const making =
      kind === 'spm'
        ? trainSentencePiece(lines, size, options, logger, signal)
        : collectWords(lines, size).then((words) => formatVocabulary(words, kind));
    const contents = await making.catch((error: unknown) => {
      signal?.throwIfAborted();
      throw inContext(`Cannot make the vocabulary ${file}`, error);
    });
    await replaceFile(file, typeof contents === 'string' ? contents : [contents]);
    created.push(file);
  }
  return created;
}

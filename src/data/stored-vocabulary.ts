import { inContext } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { requireFile } from '../io/files.js';
import { readAtMost, readFileWith } from '../io/small-files.js';
import { PieceType, readPieces } from './subwords/read-spm.js';
import { UNKNOWN } from './vocabulary.js';

export const CONVENTIONS = ['opus-mt', 'huggingface'] as const;

/** What Hugging Face pads with. */
export const PAD = '<pad>';

/** For an id that has no token. No piece has a space, so no text is cut into it. */
export const unusedToken = (id: number): string => `<unused ${id}>`;

/** A vocabulary as data: what a model's format is read into, and written from. */
export interface StoredVocabulary {
  /** The file that errors name. */
  path: string;
  /** The token of each id. An id that no token has is a hole. */
  tokens: string[];
  /** The SentencePiece model that cuts text into tokens. Without one, text must be tokenised already. */
  segmenter?: Uint8Array;
  /**
   * Present if the segmenter only cuts, and ids come from `tokens`. It names the program whose way of
   * preparing text is followed. Both keep a leading `>>xx<<` whole.
   */
  convention?: (typeof CONVENTIONS)[number];
}

/** A SentencePiece model whose own ids are the vocabulary's. */
export function fromSegmenter(path: string, segmenter: Uint8Array): StoredVocabulary {
  const { pieces } = readPieces(segmenter);
  const tokens = pieces.map(({ text, type }) => (type === PieceType.unknown ? UNKNOWN : text));
  return { path, tokens, segmenter };
}

/** `read` is `readUnpacked` for a file that may be gzipped. */
export function readSpm(path: string, read = readAtMost): StoredVocabulary {
  requireFile(path, 'vocabulary');
  try {
    return fromSegmenter(path, read(path, LIMITS.vocabularyBytes));
  } catch (error) {
    throw inContext(`Cannot read the vocabulary ${path}`, error);
  }
}

/** The SentencePiece models of source and target: one object if they are the same, which is then loaded once. */
export function readSegmenters(paths: string[]): Uint8Array[] {
  const [source, target] = paths.map((path) => readSpm(path).segmenter!);
  return [source, Buffer.compare(source, target) === 0 ? source : target];
}

/** A .subwords file is JSON, with a segmenter and its table of ids, which published models keep apart. */
export function formatSubwords({ convention, tokens, segmenter }: StoredVocabulary): string {
  const encoded = Buffer.from(segmenter!).toString('base64');
  return `${JSON.stringify({ convention, tokens, segmenter: encoded })}\n`;
}

export function readSubwords(path: string): StoredVocabulary {
  const read = (text: string): StoredVocabulary => {
    const { convention, tokens: listed, segmenter } = Object(JSON.parse(text));
    if (
      !CONVENTIONS.includes(convention) ||
      !Array.isArray(listed) ||
      typeof segmenter !== 'string'
    )
      throw new Error('it needs "convention", "tokens" and "segmenter"');
    if (listed.length > LIMITS.vocabularyEntries)
      throw pastLimit('it has', LIMITS.vocabularyEntries, 'entries');
    const tokens: string[] = [];
    for (const [id, token] of listed.entries()) if (token !== null) tokens[id] = String(token);
    tokens.length = listed.length;
    return { path, convention, tokens, segmenter: Buffer.from(segmenter, 'base64') };
  };
  return readFileWith(path, 'vocabulary', read, LIMITS.vocabularyBytes);
}

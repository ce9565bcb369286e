import { createHash } from 'node:crypto';
import { range } from '../common/numbers.js';
import type { Random } from '../common/random.js';
import { type WordTable, wordTable } from './word-table.js';

/** Turns text into word ids and back. */
export interface Vocabulary {
  /** One more than the largest id. */
  readonly size: number;
  /** The id that ends every sentence. */
  readonly end: number;
  readonly unknown: number;
  /** Ids of control characters, which would break a line of output. */
  readonly special: number[];
  /** Whether its text is plain rather than tokenised. */
  readonly isRaw: boolean;
  /** Tokens such as `>>fr<<`, with which a line chooses the language of its translation. */
  readonly languageTags?: string[];
  /** Why a source line would be translated wrongly, if that can be told. */
  objectionTo?(line: string): string | undefined;
  /** With the end marker. */
  encode(line: string): number[];
  /** End markers are left out. */
  decode(ids: number[]): string;
  tokenOf(id: number): string;
  /** A hash of the token of each id, whatever the form of the file. A segmenter that lies apart adds its own. */
  fingerprint(): string;
  /** Draws other segmentations of encoded text, where the vocabulary has any. */
  sampler?(alpha: number): Sampler;
  /** What another thread needs to encode as this does. */
  recipe(): VocabularyRecipe;
}

export type VocabularyRecipe =
  | WordTable
  /** A SentencePiece model, which each thread loads. */
  | {
      path: string;
      fingerprint: string;
      takesPieces: boolean;
      isReversed: boolean;
      languageTag?: string;
    };

/** Returns other ids for the same text, and for each the first and last of `ids` that it overlaps. */
export type Sampler = (
  ids: number[],
  random: Random,
) => { id: number; first: number; last: number }[];

export const END = '</s>';
export const UNKNOWN = '<unk>';

/** SentencePiece's sign for a space. */
export const SPACE = '▁';

/** SentencePiece's names for the bytes below 32. */
const CONTROL_PIECES = range(32).map(
  (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
);

export function shortHash(contents: string | Uint8Array): string {
  return createHash('sha256').update(contents).digest('hex').slice(0, 16);
}

/** As in Marian, only the plain space separates words. */
export function splitWords(line: string): string[] {
  return line.split(' ').filter((word) => word !== '');
}

/** The id of each token of a list, which may have holes. */
export function idsOf(tokens: string[]): Map<string, number> {
  const ids = new Map<string, number>();
  tokens.forEach((token, id) => ids.set(token, id));
  return ids;
}

export function tokensOf(ids: Map<string, number>): string[] {
  const tokens: string[] = [];
  for (const [token, id] of ids) {
    if (tokens[id] !== undefined)
      throw new Error(`"${tokens[id]}" and "${token}" have the same id, ${id}`);
    tokens[id] = token;
  }
  return tokens;
}

/** A vocabulary of whole tokens, for text that is already tokenised. */
export function wordVocabulary(idOf: Map<string, number>): Vocabulary {
  const words = tokensOf(idOf);

  /** Vocabularies from Nematus have other names for the two, or leave their ids unused. */
  function requiredId(word: string, olderName: string, usualId: number): number {
    const isOlder = usualId < words.length && (words[usualId] ?? olderName) === olderName;
    const id = idOf.get(word) ?? (isOlder ? usualId : undefined);
    if (id === undefined) throw new Error(`It has no entry for ${word}`);
    return id;
  }
  const end = requiredId(END, 'eos', 0);
  const unknown = requiredId(UNKNOWN, 'UNK', 1);
  const tokenOf = (id: number): string => words[id] ?? (id === end ? END : UNKNOWN);
  let table: WordTable | undefined;
  let isOfPieces: boolean | undefined;

  /** Raw text for a list of SentencePiece's pieces would be translated into nonsense. */
  function objectionTo(line: string): string | undefined {
    isOfPieces ??= words.filter((word) => word.startsWith(SPACE)).length > words.length / 5;
    if (!isOfPieces || line.includes(SPACE) || splitWords(line).every((word) => idOf.has(word)))
      return undefined;
    return (
      'the vocabulary lists the pieces of a SentencePiece model, but this text is not cut into pieces. ' +
      'For raw text give the .spm as the vocabulary. For an OPUS-MT or Hugging Face model give only -m FOLDER, with no -v and no config'
    );
  }

  return {
    size: words.length,
    end,
    unknown,
    special: CONTROL_PIECES.flatMap((piece) => idOf.get(piece) ?? []),
    isRaw: false,
    objectionTo,
    encode(line) {
      const ids: number[] = [];
      for (const word of line.split(' ')) if (word !== '') ids.push(idOf.get(word) ?? unknown);
      ids.push(end);
      return ids;
    },
    decode: (ids) =>
      ids
        .filter((id) => id !== end)
        .map(tokenOf)
        .join(' '),
    tokenOf,
    // Models store it, so the way it is computed must not change.
    fingerprint: () => shortHash(JSON.stringify(words)),
    recipe: () => (table ??= wordTable(idOf, end, unknown)),
  };
}

/** The same vocabulary for a model that reads and writes backwards. The end marker stays last. */
export function rightToLeft(vocabulary: Vocabulary): Vocabulary {
  return {
    ...vocabulary,
    encode: (line) => [...vocabulary.encode(line).slice(0, -1).toReversed(), vocabulary.end],
    decode: (ids) => vocabulary.decode(ids.toReversed()),
    sampler: undefined,
    recipe: () => ({ ...vocabulary.recipe(), isReversed: true }),
  };
}

import { createHash } from 'node:crypto';
import { range } from '../common/numbers.js';
import type { Random } from '../common/random.js';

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
  /** With the end marker. */
  encode(line: string): number[];
  /** End markers are left out. */
  decode(ids: number[]): string;
  /** A hash of the token of each id, whatever the form of the file. */
  fingerprint(): string;
  /** Draws other segmentations of encoded text, where the vocabulary has any. */
  sampler?(alpha: number): Sampler;
}

/** Returns other ids for the same text, and for each the first and last of `ids` that it overlaps. */
export type Sampler = (
  ids: number[],
  random: Random,
) => { id: number; first: number; last: number }[];

export const END = '</s>';
export const UNKNOWN = '<unk>';

/** SentencePiece's names for the bytes below 32. */
const CONTROL_PIECES = range(32).map(
  (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
);

/** As in Marian, only the plain space separates words. */
export function splitWords(line: string): string[] {
  return line.split(' ').filter((word) => word !== '');
}

/** A vocabulary of whole tokens, for text that is already tokenised. */
export class WordVocabulary implements Vocabulary {
  readonly size: number;
  readonly end: number;
  readonly unknown: number;
  readonly special: number[];
  readonly isRaw = false;
  private readonly words: string[] = [];

  constructor(private readonly ids: Map<string, number>) {
    for (const [word, id] of ids) {
      if (this.words[id] !== undefined) {
        throw new Error(`"${this.words[id]}" and "${word}" have the same id, ${id}`);
      }
      this.words[id] = word;
    }
    this.size = this.words.length;
    this.end = this.requiredId(END, 'eos', 0);
    this.unknown = this.requiredId(UNKNOWN, 'UNK', 1);
    this.special = CONTROL_PIECES.flatMap((piece) => ids.get(piece) ?? []);
  }

  encode(line: string): number[] {
    const ids: number[] = [];
    for (const word of line.split(' '))
      if (word !== '') ids.push(this.ids.get(word) ?? this.unknown);
    // Unlike a push, this gives an array with no room to spare, and a corpus keeps many.
    return ids.concat(this.end);
  }

  decode(ids: number[]): string {
    return ids
      .filter((id) => id !== this.end)
      .map((id) => this.words[id] ?? UNKNOWN)
      .join(' ');
  }

  /** Models store it, so the way it is computed must not change. */
  fingerprint(): string {
    return createHash('sha256').update(JSON.stringify(this.words)).digest('hex').slice(0, 16);
  }

  /** Vocabularies from Nematus have other names for the two, or leave their ids unused. */
  private requiredId(word: string, olderName: string, usualId: number): number {
    const isOlder = usualId < this.size && (this.words[usualId] ?? olderName) === olderName;
    const id = this.ids.get(word) ?? (isOlder ? usualId : undefined);
    if (id === undefined) throw new Error(`It has no entry for ${word}`);
    return id;
  }
}

/** The same vocabulary for a model that reads and writes backwards. The end marker stays last. */
export function rightToLeft(vocabulary: Vocabulary): Vocabulary {
  const { size, end, unknown, special, isRaw } = vocabulary;
  return {
    size,
    end,
    unknown,
    special,
    isRaw,
    encode: (line) => [...vocabulary.encode(line).slice(0, -1).toReversed(), end],
    decode: (ids) => vocabulary.decode(ids.toReversed()),
    fingerprint: () => vocabulary.fingerprint(),
  };
}

/** Turns text into word ids and back. */
export interface Vocabulary {
  /** One more than the largest id. */
  readonly size: number;
  /** The id that ends every sentence. */
  readonly end: number;
  readonly unknown: number;
  /** With the end marker. */
  encode(line: string): number[];
  /** End markers are left out. */
  decode(ids: number[]): string;
}

export const END = '</s>';
export const UNKNOWN = '<unk>';

/** As in Marian, only the plain space separates words. */
export function splitWords(line: string): string[] {
  return line.split(' ').filter((word) => word !== '');
}

/** A vocabulary of whole tokens, for text that is already tokenised. */
export class WordVocabulary implements Vocabulary {
  readonly size: number;
  readonly end: number;
  readonly unknown: number;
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
  }

  encode(line: string): number[] {
    return [...splitWords(line).map((word) => this.ids.get(word) ?? this.unknown), this.end];
  }

  decode(ids: number[]): string {
    return ids
      .filter((id) => id !== this.end)
      .map((id) => this.words[id] ?? UNKNOWN)
      .join(' ');
  }

  /** Vocabularies from Nematus have other names for the two, or leave their ids unused. */
  private requiredId(word: string, olderName: string, usualId: number): number {
    const isOlder = usualId < this.size && (this.words[usualId] ?? olderName) === olderName;
    const id = this.ids.get(word) ?? (isOlder ? usualId : undefined);
    if (id === undefined) throw new Error(`It has no entry for ${word}`);
    return id;
  }
}

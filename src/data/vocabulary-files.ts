import { LIMITS } from '../common/limits.js';
import { readFileWith } from '../io/small-files.js';
import { type PieceOptions, readSentencePiece } from './sentencepiece.js';
import { parseVocabulary, type TextKind } from './vocabulary-formats.js';
import { type Vocabulary, wordVocabulary } from './vocabulary.js';

/** As in Marian, the end of a file's name says what kind of vocabulary it is. */
export function kindOf(path: string): 'spm' | TextKind {
  if (path.endsWith('.fsv'))
    throw new Error(`${path} is a factored vocabulary, which is not supported`);
  if (path.endsWith('.spm')) return 'spm';
  if (path.endsWith('.json')) return 'json';
  return /\.ya?ml$/.test(path) ? 'yaml' : 'text';
}

export interface VocabularyFile {
  /** Entries in the file. */
  size: number;
  /** With words from `limit` on as unknown. A SentencePiece model cannot be cut. */
  cutTo(limit: number): Vocabulary;
}

export async function readVocabulary(
  path: string,
  options: PieceOptions = {},
): Promise<VocabularyFile> {
  const kind = kindOf(path);
  if (kind === 'spm') {
    const vocabulary = await readSentencePiece(path, options);
    return { size: vocabulary.size, cutTo: () => vocabulary };
  }
  const read = (text: string): VocabularyFile => {
    const { ids, size } = parseVocabulary(text, kind, path);
    const whole = wordVocabulary(ids);
    const cutTo = (limit: number): Vocabulary => {
      if (limit >= whole.size) return whole;
      if (limit <= Math.max(whole.end, whole.unknown)) {
        throw new Error(`Option "dim-vocabs" (${limit}) leaves ${path} without </s> or <unk>`);
      }
      return wordVocabulary(new Map([...ids].filter(([, id]) => id < limit)));
    };
    return { size, cutTo };
  };
  return readFileWith(path, 'vocabulary', read, LIMITS.vocabularyBytes);
}

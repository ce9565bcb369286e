import { LIMITS } from '../common/limits.js';
import { readFileWith } from '../io/small-files.js';
import { type PieceOptions, pieceVocabulary } from './sentencepiece.js';
import { readSpm, readSubwords, type StoredVocabulary } from './stored-vocabulary.js';
import { parseVocabulary, type TextKind } from './vocabulary-formats.js';
import { idsOf, tokensOf, type Vocabulary, wordVocabulary } from './vocabulary.js';

/** As in Marian, the end of a file's name says what kind of vocabulary it is. */
export function kindOf(path: string): 'spm' | 'subwords' | TextKind {
  if (path.endsWith('.fsv'))
    throw new Error(`${path} is a factored vocabulary, which is not supported`);
  if (path.endsWith('.spm')) return 'spm';
  if (path.endsWith('.subwords')) return 'subwords';
  if (path.endsWith('.json')) return 'json';
  return /\.ya?ml$/.test(path) ? 'yaml' : 'text';
}

export interface VocabularyFile {
  stored: StoredVocabulary;
  /** Entries in the file. */
  size: number;
  /** With words from `limit` on as unknown. A SentencePiece model cannot be cut. */
  cutTo(limit: number): Vocabulary;
}

function wordFile(stored: StoredVocabulary, size = stored.tokens.length): VocabularyFile {
  const { path, tokens } = stored;
  const whole = wordVocabulary(idsOf(tokens));
  const cutTo = (limit: number): Vocabulary => {
    if (limit >= whole.size) return whole;
    if (limit <= Math.max(whole.end, whole.unknown)) {
      throw new Error(`Option "dim-vocabs" (${limit}) leaves ${path} without </s> or <unk>`);
    }
    return wordVocabulary(idsOf(tokens.slice(0, limit)));
  };
  return { stored, size, cutTo };
}

/** From a file, or from what came with a model. */
export async function readVocabulary(
  source: string | StoredVocabulary,
  options: PieceOptions = {},
): Promise<VocabularyFile> {
  if (typeof source !== 'string') {
    if (!source.segmenter) return wordFile(source);
    const vocabulary = await pieceVocabulary(source, options);
    return { stored: source, size: vocabulary.size, cutTo: () => vocabulary };
  }
  const kind = kindOf(source);
  if (kind === 'spm') return readVocabulary(readSpm(source), options);
  if (kind === 'subwords') return readVocabulary(readSubwords(source), options);
  const read = (text: string): VocabularyFile => {
    const { ids, size } = parseVocabulary(text, kind, source);
    return wordFile({ path: source, tokens: tokensOf(ids) }, size);
  };
  return readFileWith(source, 'vocabulary', read, LIMITS.vocabularyBytes);
}

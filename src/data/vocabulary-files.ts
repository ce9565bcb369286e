import { formatYaml, parseYaml, readFileWith } from '../io/yaml.js';
import { type PieceOptions, readSentencePiece } from './sentencepiece.js';
import { type Vocabulary, WordVocabulary } from './vocabulary.js';

/** As in Marian, the end of a file's name says what kind of vocabulary it is. */
export function kindOf(path: string): 'spm' | 'json' | 'yaml' | 'text' {
  if (path.endsWith('.fsv'))
    throw new Error(`${path} is a factored vocabulary, which is not supported`);
  if (path.endsWith('.spm')) return 'spm';
  if (path.endsWith('.json')) return 'json';
  return /\.ya?ml$/.test(path) ? 'yaml' : 'text';
}

/** Keys are read as they are written: `null`, `1e3` and `true` are words like any other. */
function parseYamlEntries(text: string): [string, number][] {
  return Object.entries(parseYaml(text, false)).map(([word, id]) => {
    if (typeof id === 'string' && /^\d{1,8}$/.test(id)) return [word, Number(id)];
    throw new Error(`The entry for ${word} is not of the form "word: id"`);
  });
}

/** One word a line, numbered from 0. */
function parseTextEntries(text: string): [string, number][] {
  const lines = text.replace(/[\r\n]+$/, '').split('\n');
  return lines.map((line, id) => {
    const word = line.replaceAll(/^ +|[ \r]+$/g, '');
    if (word === '') throw new Error(`Line ${id + 1} is empty`);
    return [word, id];
  });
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
  return readFileWith(path, 'vocabulary', (text) => {
    const ids = new Map<string, number>();
    for (const [word, id] of kind === 'text' ? parseTextEntries(text) : parseYamlEntries(text)) {
      if (ids.has(word)) throw new Error(`"${word}" is listed twice`);
      ids.set(word, id);
    }
    const whole = new WordVocabulary(ids);
    const cutTo = (limit: number): Vocabulary => {
      if (limit >= whole.size) return whole;
      if (limit <= Math.max(whole.end, whole.unknown)) {
        throw new Error(`Option "dim-vocabs" (${limit}) leaves ${path} without </s> or <unk>`);
      }
      return new WordVocabulary(new Map([...ids].filter(([, id]) => id < limit)));
    };
    return { size: whole.size, cutTo };
  });
}

export function formatVocabulary(words: string[], kind: 'json' | 'yaml' | 'text' = 'yaml'): string {
  if (kind === 'yaml') return words.map((word, id) => formatYaml({ [word]: id })).join('');
  if (kind === 'text') return `${words.join('\n')}\n`;
  return `{\n${words.map((word, id) => `  ${JSON.stringify(word)}: ${id}`).join(',\n')}\n}\n`;
}

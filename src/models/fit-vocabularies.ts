import { resolve } from 'node:path';
import type { PieceOptions } from '../data/sentencepiece.js';
import { kindOf, readVocabulary, type VocabularyFile } from '../data/vocabulary-files.js';
import { rightToLeft, type Vocabulary } from '../data/vocabulary.js';
import type { ModelFile } from './model-file.js';
import { type Architecture, sharesEmbeddings, sideCount } from './transformer/options.js';

export interface FittedVocabularies {
  vocabularies: Vocabulary[];
  /** The rows of each embedding table: the model's `dim-vocabs`. */
  rows: number[];
  /** The entries of each file. */
  sizes: number[];
}

/**
 * Reads the vocabularies for a model. A new model may cut or pad them to any `asked` size. One that
 * exists has tables of `trained.rows`, and a file of another size is taken for the wrong one, unless
 * the model says that it was trained so or the user asks for that size again.
 */
export async function fitVocabularies(
  options: Architecture & PieceOptions & { vocabs: string[] },
  asked: number[],
  trained?: { file: ModelFile; rows: number[] },
): Promise<FittedVocabularies> {
  const paths = options.vocabs;
  if (paths.length !== sideCount(options)) {
    const wanted =
      sideCount(options) === 1 ? '1 file for a language model' : '2 files, source and target';
    throw new Error(`Option "vocabs" needs ${wanted}, not ${paths.length}`);
  }
  const files: VocabularyFile[] = [];
  for (const path of paths) {
    const twin = files[paths.findIndex((other) => resolve(other) === resolve(path))];
    files.push(twin ?? (await readVocabulary(path, options)));
  }

  const rows = files.map(({ size }, side) => {
    // As in Marian, a SentencePiece model has the last word on its size.
    const wanted = (kindOf(paths[side]) !== 'spm' && asked[side]) || size;
    const found = trained?.rows[side] || wanted;
    if (wanted === found || (wanted === size && size === trained!.file.vocabularySizes?.[side]))
      return found;
    const has = wanted === size ? `has ${size} entries` : `is cut or padded to ${wanted} entries`;
    throw new Error(
      `The vocabulary ${paths[side]} ${has}, but the model ${trained!.file.path} has ${found}. ` +
        'Give the vocabulary that it was trained with; if that was cut or padded to size, ' +
        `add --dim-vocabs ${trained!.rows.join(' ')}`,
    );
  });
  if (sharesEmbeddings(options) && rows[0] !== rows.at(-1)) {
    throw new Error(
      `Tied source and target embeddings need vocabularies of one size, not ${rows.join(' and ')}. ` +
        'Give the same vocabulary file twice',
    );
  }
  const vocabularies = files.map((file, side) => file.cutTo(rows[side]));
  return {
    vocabularies: options['right-left'] ? vocabularies.map(rightToLeft) : vocabularies,
    rows,
    sizes: files.map(({ size }) => size),
  };
}

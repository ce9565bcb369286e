import { resolve } from 'node:path';
import type { Values } from '../config/option.js';
import { withLanguageTag } from '../data/language-tag.js';
import type { PieceOptions } from '../data/sentencepiece.js';
import type { StoredVocabulary } from '../data/stored-vocabulary.js';
import { readVocabulary, type VocabularyFile } from '../data/vocabulary-files.js';
import { rightToLeft, type Vocabulary } from '../data/vocabulary.js';
import { declaredArchitecture, type ModelFile } from './model-file.js';
import type { fittingOptions } from './options.js';
import { sharesEmbeddings, sideCount } from './transformer/architecture.js';
import type { Architecture } from './transformer/options.js';

type Source = string | StoredVocabulary;
type Options = Architecture &
  PieceOptions &
  Values<typeof fittingOptions> & { vocabs: Source[]; 'language-tag'?: string };

/** What a model file tells of one vocabulary that it was trained with. */
export interface TrainedVocabulary {
  model: string;
  isFromMarian: boolean;
  /** Of its embedding table. */
  rows?: number;
  /** Of its file. */
  entries?: number;
  fingerprint?: string;
  /** Of the vocabulary that came with it. */
  tokens?: string[];
}

interface FittedVocabularies {
  vocabularies: Vocabulary[];
  /** The same as data, before any cutting or padding. */
  stored: StoredVocabulary[];
  /** The rows of each embedding table: the model's `dim-vocabs`. */
  rows: number[];
  /** Lines for the log, on files that were taken on trust. */
  warnings: string[];
}

/** Marian pads a vocabulary to any size, but one that fills less of a table than this is a mistake. */
const LEAST_FILLED = 0.1;
const USE_OWN = 'Leave out the option "vocabs", since the model comes with its own';

/** One for each side of the model. `stored` is empty if its architecture is not to be used. */
export function trainedVocabularies(
  file: ModelFile,
  stored: Partial<Architecture>,
  sides: number,
): TrainedVocabulary[] {
  // A fingerprint is of the rows that the file stores.
  const { 'dim-vocabs': rows } = file.fingerprints ? declaredArchitecture(file) : stored;
  const own = file.vocabularies?.map((each) => (typeof each === 'string' ? undefined : each));
  return Array.from({ length: sides }, (_, side) => ({
    model: file.path,
    isFromMarian: file.isFromMarian,
    rows: rows?.[side] || undefined,
    entries: file.vocabularySizes?.[side],
    fingerprint: file.fingerprints?.[side],
    tokens: own?.[side]?.tokens,
  }));
}

async function readVocabularies(options: Options): Promise<VocabularyFile[]> {
  const sources = options.vocabs;
  if (sources.length !== sideCount(options)) {
    const wanted =
      sideCount(options) === 1 ? '1 file for a language model' : '2 files, source and target';
    throw new Error(`Option "vocabs" needs ${wanted}, not ${sources.length}`);
  }
  const files: VocabularyFile[] = [];
  const keys = sources.map((source) => (typeof source === 'string' ? resolve(source) : source));
  for (const [side, source] of sources.entries()) {
    const twin = files[keys.indexOf(keys[side])];
    files.push(twin ?? (await readVocabulary(source, options)));
  }
  return files;
}

/** The rows of a table: those of a trained model, or else as many as are `asked` or the file has. */
function rowsFor(
  { stored, size }: VocabularyFile,
  asked: number,
  trained?: TrainedVocabulary,
): number {
  const { path } = stored;
  const rows = trained?.rows;
  // As in Marian, a SentencePiece model has the last word on its size.
  if (stored.segmenter) {
    if (!rows || rows === size) return size;
    const finding = `The vocabulary ${path} has ${size} entries, but the model ${trained.model} has ${rows}`;
    if (stored.tokens === trained.tokens)
      throw new Error(`${finding}. The two must come from one model, so download them again`);
    const remedy = trained.tokens ? USE_OWN : 'Give the vocabulary that the model was trained with';
    throw new Error(`${finding}. A SentencePiece vocabulary cannot be cut or padded. ${remedy}`);
  }
  if (rows && asked && asked !== rows && asked !== size) {
    throw new Error(
      `Option "dim-vocabs" asks for ${asked} entries of ${path}, ` +
        `but the model ${trained.model} has ${rows}. Set it to 0, which takes the model's size`,
    );
  }
  return rows ?? (asked || size);
}

/** Whether a file is known to be the right one or the wrong one. Without a fingerprint, its size tells. */
function judge(
  file: VocabularyFile,
  rows: number,
  asked: number,
  trained: TrainedVocabulary,
): 'fits' | 'wrong' | 'unsure' {
  if (trained.fingerprint) {
    // A table alone, for text that is cut already, fits with any segmenter.
    const [shorter, longer] = [file.cutTo(rows).fingerprint(), trained.fingerprint].toSorted();
    return longer.startsWith(shorter) ? 'fits' : 'wrong';
  }
  // A published source.spm may have as many pieces as the model has ids, but in another order.
  const { segmenter, tokens } = file.stored;
  if (segmenter && trained.tokens?.some((token, id) => token !== tokens[id])) return 'wrong';
  if (file.size === rows || file.size === trained.entries) return 'fits';
  // Only Marian does not record that it has cut or padded a vocabulary.
  const mayBeFitted = trained.isFromMarian && file.size >= rows * LEAST_FILLED;
  return mayBeFitted || asked === rows ? 'unsure' : 'wrong';
}

/** Throws for a file that a model was not trained with, and returns warnings of those in doubt. */
function checkAgainstModel(
  files: VocabularyFile[],
  rows: number[],
  asked: number[],
  trained: (TrainedVocabulary | undefined)[],
  options: Options,
): string[] {
  const verdictsOn = (ordered: VocabularyFile[]): string[] =>
    ordered.map((file, side) =>
      trained[side] ? judge(file, rows[side], asked[side], trained[side]) : 'fits',
    );
  const verdicts = verdictsOn(files);
  if (verdicts.every((verdict) => verdict === 'fits')) return [];
  const areSwapped =
    trained.every(Boolean) && verdictsOn(files.toReversed()).every((verdict) => verdict === 'fits');

  const warnings = verdicts.flatMap((verdict, side) => {
    if (verdict === 'fits') return [];
    const { model } = trained[side]!;
    const { size, stored } = files[side];
    const vocabulary = `The vocabulary ${stored.path}`;
    const finding =
      size === rows[side]
        ? `${vocabulary} is not the one that the model ${model} was trained with`
        : `${vocabulary} has ${size} entries, but the model ${model} has ${rows[side]}`;
    const fitted = `It is ${size > rows[side] ? 'cut' : 'padded'} to that size`;
    if (options['ignore-model-vocabs'])
      return size === rows[side] ? finding : `${finding}. ${fitted}`;
    if (verdict === 'unsure' && !areSwapped)
      return `${finding}. ${fitted}, which is right only if the model was trained with this file and dim-vocabs`;
    const remedy = areSwapped
      ? `Source and target are swapped: give ${files[1].stored.path} first`
      : trained[side]!.tokens
        ? USE_OWN
        : 'Give the file that it was trained with';
    throw new Error(`${finding}. ${remedy}. If the change is meant, add --ignore-model-vocabs`);
  });
  return [...new Set(warnings)];
}

/**
 * Reads the vocabularies for a model, and cuts or pads them to its tables. `asked` is the option
 * `dim-vocabs`, and `trained` has an entry for each side whose weights come from a file.
 */
export async function fitVocabularies(
  options: Options,
  asked: number[],
  trained: (TrainedVocabulary | undefined)[] = [],
): Promise<FittedVocabularies> {
  const files = await readVocabularies(options);
  const rows = files.map((file, side) => rowsFor(file, asked[side], trained[side]));
  const warnings = checkAgainstModel(files, rows, asked, trained, options);
  if (sharesEmbeddings(options) && rows[0] !== rows.at(-1)) {
    throw new Error(
      `Tied source and target embeddings need vocabularies of one size, not ${rows.join(' and ')}. ` +
        'Give the same vocabulary file twice',
    );
  }
  const vocabularies = files.map((file, side) => file.cutTo(rows[side]));
  const tag = options['language-tag'];
  if (tag) vocabularies[0] = withLanguageTag(vocabularies[0], tag);
  return {
    vocabularies: options['right-left'] ? vocabularies.map(rightToLeft) : vocabularies,
    stored: files.map(({ stored }) => stored),
    rows,
    warnings,
  };
}

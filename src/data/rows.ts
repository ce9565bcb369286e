// The lines of a corpus, whether its columns are separate files or the fields of one.
import type { Readable } from 'node:stream';
import type { Values } from '../config/option.js';
import { requireFile } from '../io/files.js';
import { sideBySide } from '../io/line-block.js';
import { isStandardInput, readParallelBlocks, textFile, type TextSource } from '../io/lines.js';
import { type CorpusOptions, type formatOptions, isTmx } from './options.js';
import { tmxAsTsv } from './tmx.js';

type Column = 'sequence' | 'alignment' | 'weight';

export interface CorpusFiles {
  /** One for each column, or a single TSV or TMX file. */
  paths: string[];
  columns: Column[];
  /** Of a TMX file, one for each column. `withLanguages` settles them, before the file is read. */
  languages?: string[];
  /** The keys of the sources that are kept for validation. No epoch has a pair with one of them. */
  heldOut?: Set<string>;
}

export interface Row {
  /** Counted from 0. */
  line: number;
  /** The source, then the target. */
  texts: string[];
  alignment?: string;
  weight?: string;
}

/** A file for each, or with TSV the number of a field, from 0. */
type Annotations = Partial<Record<'alignment' | 'weight', string>>;

const ANNOTATION_OPTIONS = { alignment: 'guided-alignment', weight: 'data-weighting' };

function tsvColumns(sides: number, annotations: Annotations): Column[] {
  const named = Object.entries(annotations) as [keyof Annotations, string][];
  const columns = Array<Column>(sides + named.length).fill('sequence');
  for (const [column, field] of named) {
    if (!/^\d+$/.test(field) || columns[Number(field)] !== 'sequence') {
      throw new Error(
        `With tsv, "${ANNOTATION_OPTIONS[column]}" must be the number of a field of its own, ` +
          `from 0 to ${columns.length - 1}, not "${field}"`,
      );
    }
    columns[Number(field)] = column;
  }
  return columns;
}

function tmxFiles(name: string, paths: string[], sides: number, isAnnotated: boolean): CorpusFiles {
  if (paths.length > 1)
    throw new Error(`Option "${name}" takes a TMX file alone, since it holds every language`);
  if (isAnnotated) throw new Error(`${paths[0]} is TMX, which takes no alignments or weights`);
  requireFile(paths[0], `${name} file`);
  return { paths, columns: Array<Column>(sides).fill('sequence') };
}

/** Checks that the files of the option `name` suit a model with so many sides, and that they exist. */
export function corpusFiles(
  name: string,
  given: string[],
  sides: number,
  options: Partial<Values<typeof formatOptions>>,
  annotations: Annotations = {},
): CorpusFiles {
  const { tsv, 'input-types': types = [] } = options;
  const paths = given.length === 0 && tsv ? ['stdin'] : given;
  if (paths.some(isTmx)) return tmxFiles(name, paths, sides, Object.keys(annotations).length > 0);
  const isTsv = tsv || (sides > 1 && paths.length === 1 && isStandardInput(paths[0]));
  if (paths.length !== (isTsv ? 1 : sides)) {
    const wanted =
      isTsv || sides === 1 ? '1 file' : '2 files, source and target, or 1 with --tsv, or a .tmx';
    throw new Error(`Option "${name}" needs ${wanted}, not ${paths.length}`);
  }
  const typed = types.flatMap((type, field) =>
    type === 'sequence' ? [] : [[type, String(field)]],
  );
  if (typed.length > 0 && !isTsv)
    throw new Error('Option "input-types" can name annotations only with tsv');
  const files: CorpusFiles = isTsv
    ? { paths, columns: tsvColumns(sides, { ...Object.fromEntries(typed), ...annotations }) }
    : {
        paths: [...paths, ...Object.values(annotations)],
        columns: [
          ...paths.map((): Column => 'sequence'),
          ...(Object.keys(annotations) as Column[]),
        ],
      };
  for (const path of files.paths) if (!isStandardInput(path)) requireFile(path, `${name} file`);
  if (files.paths.filter(isStandardInput).length > 1)
    throw new Error('Only one file can be standard input');
  return files;
}

/** The file and line of a column, for errors. */
export function locationOf(
  { paths, languages }: CorpusFiles,
  line: number,
  column: number,
): string {
  return `${paths[column] ?? paths[0]}, ${languages ? 'pair' : 'line'} ${line + 1}`;
}

/** The text of each file. `input` stands in for standard input. */
export function sourcesOf(
  { paths, languages }: CorpusFiles,
  chunkBytes?: number,
  input?: Readable,
): TextSource[] {
  return paths.map((path) =>
    languages ? tmxAsTsv(path, languages) : textFile(path, chunkBytes, input),
  );
}

function fieldsOf({ paths, columns }: CorpusFiles, text: string, line: number): string[] {
  if (text.trim() === '') return columns.map(() => '');
  const fields = text.split('\t');
  if (fields.length === columns.length) return fields;
  const expected = columns.length === 1 ? '1 field' : `${columns.length} fields between tabs`;
  throw new Error(`${paths[0]}, line ${line + 1}: expected ${expected}, not ${fields.length}`);
}

/** `lines` has that line of each file. Only `isTsv` tells a TSV file of one field from plain text. */
export function rowOf(
  files: CorpusFiles,
  lines: string[],
  line: number,
  isTsv = files.paths.length < files.columns.length,
): Row {
  const row: Row = { line, texts: [] };
  const fields = isTsv ? fieldsOf(files, lines[0], line) : lines;
  for (const [i, field] of fields.entries()) {
    const column = files.columns[i];
    if (column === 'sequence') row.texts.push(field);
    else row[column] = field;
  }
  return row;
}

/** Every line in order, in groups as they become available. */
export async function* readRows(files: CorpusFiles, signal?: AbortSignal): AsyncGenerator<Row[]> {
  let line = 0;
  for await (const blocks of readParallelBlocks(sourcesOf(files), signal))
    yield sideBySide(blocks).map((lines) => rowOf(files, lines, line++));
}

/** Up to so many rows from the start. The rest is not read. */
export async function* readFirstRows(files: CorpusFiles, most: number): AsyncGenerator<Row[]> {
  let left = most;
  for await (const rows of readRows(files)) {
    yield rows.slice(0, left);
    left -= rows.length;
    if (left <= 0) return;
  }
}

export function trainingFiles(options: CorpusOptions, sides: number): CorpusFiles {
  const { 'guided-alignment': alignment, 'data-weighting': weight } = options;
  const annotations = {
    ...(alignment && alignment !== 'none' && { alignment }),
    ...(weight && { weight }),
  };
  const files = corpusFiles('train-sets', options['train-sets'], sides, options, annotations);
  const isAligned = files.columns.includes('alignment');
  if (isAligned && sides < 2)
    throw new Error('A language model has no source for "guided-alignment"');
  const weighsWords = files.columns.includes('weight') && options['data-weighting-type'] === 'word';
  if (
    options['right-left'] &&
    (isAligned || weighsWords || options['sentencepiece-alphas'].some(Boolean))
  ) {
    throw new Error(
      'Option "right-left" does not go with alignments, word weights or sentencepiece-alphas',
    );
  }
  return files;
}

/** The general corpus that is mixed into `own`, if there is one. */
export function generalFiles(options: CorpusOptions, own: CorpusFiles): CorpusFiles | undefined {
  const paths = options['general-sets'];
  if (paths.length === 0 || options['general-share'] === 0) return undefined;
  if (own.columns.some((column) => column !== 'sequence'))
    throw new Error('Option "general-sets" does not go with alignments or weights');
  if ([...own.paths, ...paths].some(isStandardInput))
    throw new Error('With "general-sets", no corpus can be standard input. Give it as a file');
  return corpusFiles('general-sets', paths, own.columns.length, { tsv: paths.length === 1 });
}

// OPUS-MT's layout: source.spm and target.spm only cut the text, and Marian's vocabularies give the ids.
import { join } from 'node:path';
import { LIMITS } from '../../../common/limits.js';
import { shellWord } from '../../../common/scripts.js';
import { readSegmenters, type StoredVocabulary } from '../../../data/stored-vocabulary.js';
import { kindOf } from '../../../data/vocabulary-files.js';
import { parseVocabulary, type TextKind } from '../../../data/vocabulary-formats.js';
import { tokensOf } from '../../../data/vocabulary.js';
import { readFileWith } from '../../../io/small-files.js';
import { onlyOne } from './candidates.js';

export const SEGMENTERS = ['source.spm', 'target.spm'];
export const PREPROCESS = 'preprocess.sh';

export const TABLE = /(vocab\.yml|(src|trg)\.vocab)$/;

export function hasSegmenters(names: string[]): boolean {
  return names.some((name) => /^(source|target)\.(spm|bpe)$/.test(name));
}

/** The tables of ids in a folder whose decoder.yml does not lead to them. */
export function findTables(folder: string, names: string[]): string[] {
  const isShared = names.some((name) => name.endsWith('vocab.yml'));
  const endings = isShared ? ['vocab.yml', 'vocab.yml'] : ['src.vocab', 'trg.vocab'];
  return endings.map((ending) =>
    onlyOne(
      folder,
      names.filter((name) => name.endsWith(ending)),
      'vocabulary',
      '*.vocab.yml, or *.src.vocab and *.trg.vocab',
    ),
  );
}

function readTable(path: string): string[] {
  const read = (text: string): string[] => {
    const { ids, size } = parseVocabulary(text, kindOf(path) as TextKind, path);
    const tokens = tokensOf(ids);
    tokens.length = size;
    return tokens;
  };
  return readFileWith(path, 'vocabulary', read, LIMITS.vocabularyBytes);
}

export function opusVocabularies(
  folder: string,
  names: string[],
  tables: string[],
  convention: StoredVocabulary['convention'],
): StoredVocabulary[] {
  const missing = SEGMENTERS.find((name) => !names.includes(name));
  if (missing) {
    const finding = names.some((name) => name.endsWith('.bpe'))
      ? `The model in ${folder} cuts text with Moses and BPE, which graphgroup does not do`
      : `The folder ${folder} has no ${missing} to cut text with`;
    throw new Error(
      `${finding}. Prepare the text with the model's ${PREPROCESS}, add ` +
        `--vocabs ${tables.map(shellWord).join(' ')}, and pass translations through its postprocess.sh`,
    );
  }
  const source = readTable(tables[0]);
  const tokens = [source, tables[1] === tables[0] ? source : readTable(tables[1])];
  const segmenters = readSegmenters(SEGMENTERS.map((name) => join(folder, name)));
  return tables.map((path, side) => ({
    path,
    tokens: tokens[side],
    segmenter: segmenters[side],
    convention,
  }));
}

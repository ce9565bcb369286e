// The files of a Firefox model, which are known by their names.
import { basename } from 'node:path';
import { readSpm, type StoredVocabulary } from '../../../data/stored-vocabulary.js';
import { readUnpacked } from '../../../io/small-files.js';
import { onlyOne } from '../marian/candidates.js';

/** Firefox's servers also have them compressed with zstd, which the readers explain. */
export const FIREFOX_MODEL = /^model\.(.+\.)?bin(\.gz|\.zst)?$/;
export const FIREFOX_VOCABULARY = /^(src|trg)?vocab\.(.+\.)?spm(\.gz|\.zst)?$/;

/** What the engine is run with. */
export const FIREFOX_SEARCH = { 'beam-size': 1, normalize: 1, 'max-length-factor': 2 };

export function hasFirefoxFiles(names: string[]): boolean {
  return names.some((name) => FIREFOX_MODEL.test(name) || /^lex\..*s2t/.test(name));
}

/** Leaves out a file in zstd whose contents lie beside it. */
export function namesLike(pattern: RegExp, names: string[]): string[] {
  return names.filter(
    (name) => pattern.test(name) && !(name.endsWith('.zst') && names.includes(name.slice(0, -4))),
  );
}

export function firefoxVocabularies(
  folder: string,
  names: string[],
  model: string,
): StoredVocabulary[] {
  const all = namesLike(FIREFOX_VOCABULARY, names);
  // A folder may have several pairs of languages, but a model may also use the opposite pair's file.
  const pairOf = (name: string): string => name.split('.')[1];
  const own = all.filter((name) => pairOf(name) === pairOf(basename(model)));
  const candidates = own.length > 0 ? own : all;
  const read = (prefix: string, pattern: string): StoredVocabulary => {
    const found = candidates.filter((name) => name.startsWith(prefix));
    return readSpm(onlyOne(folder, found, 'vocabulary', pattern), readUnpacked);
  };
  if (candidates.some((name) => !name.startsWith('vocab')))
    return [read('srcvocab', 'srcvocab.*.spm'), read('trgvocab', 'trgvocab.*.spm')];
  const shared = read('vocab', 'vocab.*.spm, or srcvocab.*.spm and trgvocab.*.spm');
  return [shared, shared];
}

// Opens an .npz or a .bin, with the vocabularies that its folder has for it.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { isSpm } from '../../../data/options.js';
import { orNothing } from '../../../io/file-uses.js';
import { sharedFloats } from '../../../io/shared-floats.js';
import type { ModelFile } from '../../model-file.js';
import {
  FIREFOX_MODEL,
  FIREFOX_SEARCH,
  FIREFOX_VOCABULARY,
  firefoxVocabularies,
} from '../bergamot/firefox-folder.js';
import { type DecoderConfig, decoderPath, readDecoderConfig } from '../decoder-config.js';
import { conventionOf } from '../marian-arrays.js';
import { readModelFile } from '../npz.js';
import { findTables, hasSegmenters, opusVocabularies, PREPROCESS, TABLE } from './opus-folder.js';
import { readBinFile } from './read-bin.js';

export const DECODER_CONFIG = 'decoder.yml';

type Companions = Pick<ModelFile, 'vocabularies' | 'search'>;

/** A published config may name its files by where they lay on the machine that trained the model. */
export function readFolderConfig(folder: string): DecoderConfig {
  return readDecoderConfig(join(folder, DECODER_CONFIG), (path) => {
    const isInside = resolve(path).startsWith(resolve(folder) + sep) && existsSync(path);
    const namesake = join(folder, basename(path));
    return !isInside && existsSync(namesake) ? namesake : path;
  });
}

function findCompanions(file: ModelFile, folder: string): Companions {
  const { path } = file;
  const names = readdirSync(folder).toSorted();
  const config = names.includes(DECODER_CONFIG) ? readFolderConfig(folder) : undefined;
  const isNamed = config?.models.some((model) => resolve(model) === resolve(path)) ?? false;
  // The config that training leaves is read where the vocabularies are needed.
  if (!isNamed && existsSync(decoderPath(path))) return {};

  const { vocabs = [], search } = config ?? {};
  const isOpus = hasSegmenters(names) || (isNamed && names.includes(PREPROCESS));
  if (isOpus && !vocabs.some((vocabulary) => isSpm(vocabulary))) {
    const tables =
      vocabs.length === 2 && vocabs.every(existsSync) ? vocabs : findTables(folder, names);
    return { vocabularies: opusVocabularies(folder, names, tables, conventionOf(file)), search };
  }
  if (isNamed) return { vocabularies: vocabs, search };
  if (!FIREFOX_MODEL.test(basename(path))) return {};
  return { vocabularies: firefoxVocabularies(folder, names, path), search: FIREFOX_SEARCH };
}

/** The files beside a model that may give its vocabularies. A damaged config is for its reader to complain of. */
export function filesBeside(path: string, folder = dirname(path)): string[] {
  const names = orNothing(() => readdirSync(folder)) ?? [];
  const isPart = (name: string): boolean =>
    [DECODER_CONFIG, decoderPath(basename(path))].includes(name) ||
    (hasSegmenters(names) && TABLE.test(name)) ||
    (FIREFOX_MODEL.test(basename(path)) && FIREFOX_VOCABULARY.test(name));
  return [
    ...names.filter(isPart).map((name) => join(folder, name)),
    ...(orNothing(() => readFolderConfig(folder).vocabs) ?? []),
    ...(orNothing(() => readDecoderConfig(decoderPath(path)).vocabs) ?? []),
  ];
}

export async function openMarianFile(path: string, folder = dirname(path)): Promise<ModelFile> {
  const isBinary = /\.bin(\.gz|\.zst)?$/.test(path);
  const file = await (isBinary ? readBinFile(path) : readModelFile(path, sharedFloats));
  try {
    return { ...file, ...findCompanions(file, folder) };
  } catch (error) {
    return existsSync(decoderPath(path)) ? file : { ...file, vocabularyError: error as Error };
  }
}

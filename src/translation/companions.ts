// The vocabularies and options that come with a model. They are used where the option `vocabs` is not given.
import { existsSync } from 'node:fs';
import { inContext } from '../common/errors.js';
import type { Values } from '../config/option.js';
import { checkOptions } from '../config/resolve.js';
import { decoderPath, readDecoderConfig } from '../models/formats/decoder-config.js';
import type { ModelFile } from '../models/model-file.js';
import { companionOptions } from './options.js';

export interface Companions {
  vocabularies: NonNullable<ModelFile['vocabularies']>;
  options: Partial<Values<typeof companionOptions>>;
}

function found({
  path,
  vocabularies,
  search,
}: ModelFile): Pick<ModelFile, 'vocabularies' | 'search'> {
  if (vocabularies || !existsSync(decoderPath(path))) return { vocabularies, search };
  const config = readDecoderConfig(decoderPath(path));
  return { vocabularies: config.vocabs, search: config.search };
}

export function companionsOf(file: ModelFile): Companions | undefined {
  if (file.vocabularyError) throw file.vocabularyError;
  const { vocabularies, search = {} } = found(file);
  try {
    return vocabularies && { vocabularies, options: checkOptions(companionOptions, search) };
  } catch (error) {
    throw inContext(`The config that came with ${file.path}`, error);
  }
}

// The config that Marian and graphgroup keep beside a model, for translating with it.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { inContext } from '../../common/errors.js';
import { filterKeys } from '../../common/records.js';
import { readConfigFile } from '../../config/config-file.js';
import { list, path } from '../../config/option.js';
import { checkOptions, configOptions, type Raw } from '../../config/resolve.js';

const files = list(path('', ''));
const SEARCH = [
  'beam-size',
  'normalize',
  'word-penalty',
  'max-length-factor',
  'allow-unk',
  'language-tag',
];

export interface DecoderConfig {
  models: string[];
  vocabs: string[];
  search: Raw;
}

export const decoderPath = (model: string): string => `${model}.decoder.yml`;

/** `findMoved` is given each path but those that lead from the config to a file. */
export function readDecoderConfig(
  file: string,
  findMoved = (named: string): string => named,
): DecoderConfig {
  const raw = readConfigFile(file);
  try {
    const options = checkOptions({ ...configOptions, models: files, vocabs: files }, raw);
    const locate = (named: string): string => {
      if (!options['relative-paths'] || isAbsolute(named)) return findMoved(named);
      const anchored = join(dirname(file), named);
      return existsSync(anchored) ? anchored : findMoved(anchored);
    };
    return {
      models: options.models?.map(locate) ?? [],
      vocabs: options.vocabs?.map(locate) ?? [],
      search: filterKeys(raw, (name) => SEARCH.includes(name)),
    };
  } catch (error) {
    throw inContext(file, error);
  }
}

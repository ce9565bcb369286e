// The config that Marian and graphgroup keep beside a model, for translating with it.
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

export function readDecoderConfig(file: string): DecoderConfig {
  const raw = readConfigFile(file);
  try {
    const options = checkOptions({ ...configOptions, models: files, vocabs: files }, raw);
    const locate = (named: string): string =>
      options['relative-paths'] && !isAbsolute(named) ? join(dirname(file), named) : named;
    return {
      models: options.models?.map(locate) ?? [],
      vocabs: options.vocabs?.map(locate) ?? [],
      search: filterKeys(raw, (name) => SEARCH.includes(name)),
    };
  } catch (error) {
    throw inContext(file, error);
  }
}

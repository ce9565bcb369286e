// Reads a trained model with its vocabularies, for every command that uses one.
import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { inContext } from '../common/errors.js';
import { filterKeys } from '../common/records.js';
import type { Values } from '../config/option.js';
import { checkOptions, defaultsOf, pickOptions, type Raw } from '../config/resolve.js';
import type { StoredVocabulary } from '../data/stored-vocabulary.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { sharedFloats } from '../io/shared-floats.js';
import { fitVocabularies, trainedVocabularies } from '../models/fit-vocabularies.js';
import { decoderPath, readDecoderConfig } from '../models/formats/decoder-config.js';
import { openModel } from '../models/formats/open.js';
import { requireTensors } from '../models/layout.js';
import { type ModelFile, storedArchitecture } from '../models/model-file.js';
import { checkArchitecture, sideCount } from '../models/transformer/architecture.js';
import {
  type Architecture,
  architectureOptions,
  MARIANS_NUMBERS,
  regularizationOptions,
} from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import type { TrainedModel } from './ensemble.js';
import { type readingOptions, type SearchOptions, searchOptions } from './options.js';

export type ReadingOptions = Values<typeof readingOptions> & Architecture;

export interface ReadModel extends TrainedModel {
  vocabularies: Vocabulary[];
  stored: StoredVocabulary[];
  /** The options of the search that came with it. */
  search: Partial<SearchOptions>;
  isFromMarian: boolean;
}

/** What is used where the option `vocabs` is not given. */
function companionsOf({
  path,
  vocabularies,
  vocabularyError,
  search = {},
}: ModelFile): Required<Pick<ModelFile, 'vocabularies' | 'search'>> {
  if (vocabularyError) throw vocabularyError;
  if (vocabularies) return { vocabularies, search };
  if (!existsSync(decoderPath(path))) {
    throw new Error(
      `Option "vocabs" is needed, since there is no ${decoderPath(path)} to name the vocabularies. Give them with -v`,
    );
  }
  const config = readDecoderConfig(decoderPath(path));
  return { vocabularies: config.vocabs, search: config.search };
}

function searchOf(path: string, search: ModelFile['search'] = {}): Partial<SearchOptions> {
  try {
    return checkOptions(searchOptions, search);
  } catch (error) {
    throw inContext(`The config that came with ${path}`, error);
  }
}

function asSharedFloats(data: ArrayLike<number>): Float32Array {
  if (data instanceof Float32Array && data.buffer instanceof SharedArrayBuffer) return data;
  const floats = sharedFloats(data.length);
  floats.set(data);
  return floats;
}

/** The stored architecture. Given options may replace its positions and epsilon with Marian's, which lie close. */
function architectureInUse(
  file: ModelFile,
  given: Partial<Architecture>,
  logger: Logger,
): Partial<Architecture> {
  const marians: Raw = MARIANS_NUMBERS;
  const replaced = filterKeys(marians, (name) => (given as Raw)[name] === marians[name]);
  const stored: Raw = storedArchitecture(
    file,
    filterKeys(given, (name) => !(name in replaced)),
  );
  const changed = Object.keys(replaced).filter((name) => stored[name] !== replaced[name]);
  if (changed.length > 0) {
    logger.warn(
      `Computing ${file.path} with Marian's ${changed.join(' and ')} and not its own, which changes some translations`,
    );
  }
  return { ...stored, ...replaced };
}

export async function readTrainedModel(
  path: string,
  values: ReadingOptions,
  given: Partial<Architecture>,
  logger: Logger,
): Promise<ReadModel> {
  const file = await openModel(path);
  const declared = values['ignore-model-config'] ? {} : architectureInUse(file, given, logger);
  const architecture = { ...pickOptions(architectureOptions, values), ...declared };
  checkArchitecture(architecture);
  const companions = values.vocabs.length === 0 ? companionsOf(file) : undefined;
  const { vocabularies, stored, rows, warnings } = await fitVocabularies(
    { ...values, ...declared, vocabs: companions?.vocabularies ?? values.vocabs },
    values['dim-vocabs'],
    trainedVocabularies(file, declared, sideCount(architecture)),
  );
  for (const warning of warnings) logger.warn(warning);

  const options = { ...defaultsOf(regularizationOptions), ...architecture, 'dim-vocabs': rows };
  const parameters = transformerParameters(options);
  requireTensors(parameters, file.tensors, file.path);
  const weights = Object.fromEntries(
    parameters.map(({ name, shape }) => [
      name,
      { shape, data: asSharedFloats(file.tensors.get(name)!.data) },
    ]),
  );
  const search = searchOf(path, companions?.search);
  return { options, weights, vocabularies, stored, search, isFromMarian: file.isFromMarian };
}

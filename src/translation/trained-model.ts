// Reads a trained model with its vocabularies, for every command that uses one.
import type { Logger } from 'pino';
import { filterKeys } from '../common/records.js';
import type { Values } from '../config/option.js';
import { defaultsOf, pickOptions, type Raw } from '../config/resolve.js';
import type { StoredVocabulary } from '../data/stored-vocabulary.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { sharedFloats } from '../io/shared-floats.js';
import { fitVocabularies, trainedVocabularies } from '../models/fit-vocabularies.js';
import { decoderPath } from '../models/formats/decoder-config.js';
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
import { type Companions, companionsOf } from './companions.js';
import type { TrainedModel } from './ensemble.js';
import type { readingOptions } from './options.js';

export type ReadingOptions = Values<typeof readingOptions> & Architecture;

export interface ReadModel extends TrainedModel {
  vocabularies: Vocabulary[];
  stored: StoredVocabulary[];
  /** The options that came with it. */
  search: Companions['options'];
  isFromMarian: boolean;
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
  const companions =
    values.vocabs.length > 0 ? { vocabularies: values.vocabs, options: {} } : companionsOf(file);
  if (!companions) {
    throw new Error(
      `Option "vocabs" is needed, since there is no ${decoderPath(file.path)} to name the vocabularies. Give them with -v`,
    );
  }
  const search: Companions['options'] = companions.options;
  const tag = values['language-tag'] || search['language-tag'];
  const { vocabularies, stored, rows, warnings } = await fitVocabularies(
    { ...values, ...declared, vocabs: companions.vocabularies, 'language-tag': tag },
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
  return { options, weights, vocabularies, stored, search, isFromMarian: file.isFromMarian };
}

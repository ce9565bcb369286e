// The one description of a model that every format in formats/ is read into.
import { inContext } from '../common/errors.js';
import { checkOptions, defaultsOf, type Raw } from '../config/resolve.js';
import { judgeUnsupported } from '../config/unsupported.js';
import type { StoredVocabulary } from '../data/stored-vocabulary.js';
import type { NamedArrays } from '../io/npz.js';
import { unsupportedInModels } from '../marian/unsupported.js';
import { requireTensors } from './layout.js';
import { checkArchitecture } from './transformer/architecture.js';
import {
  type Architecture,
  architectureOptions,
  ownArchitectureOptions,
  regularizationOptions,
} from './transformer/options.js';
import { transformerParameters } from './transformer/parameters.js';

export interface ModelFile {
  path: string;
  /** Under Marian's names and in its shapes. */
  tensors: NamedArrays;
  /** The arrays that are not tensors. */
  specials: NamedArrays;
  /** The options that the file stores. A converted model may have none. */
  config: Record<string, unknown>;
  /** The entries of the vocabulary files that it was trained with, if it says. */
  vocabularySizes?: number[];
  /** Of the vocabularies that it was trained with, if it says. */
  fingerprints?: string[];
  /** Those that came with it, one for each side: their files, or what was read from several. */
  vocabularies?: (string | StoredVocabulary)[];
  /** Why those in its folder cannot be used. That matters only if no others are given. */
  vocabularyError?: Error;
  /** The options of the search that came with it, such as `beam-size`. Given options override them. */
  search?: Raw;
  isFromMarian: boolean;
  /** Whether the file has its output matrix the other way round than `tensors` has. */
  hasLegacyOutput: boolean;
}

/** The architecture that the file stores, if graphgroup has such a Transformer. */
export function declaredArchitecture({ path, config }: ModelFile): Partial<Architecture> {
  if (config.type === 'custom')
    throw new Error(
      `${path} is a custom model: train it with "model-module", and use it through loadWeights`,
    );
  try {
    const architecture = checkOptions(architectureOptions, config);
    judgeUnsupported(unsupportedInModels, config);
    return { ...defaultsOf(ownArchitectureOptions), ...architecture };
  } catch (error) {
    throw inContext(`The model ${path} cannot be used`, error);
  }
}

/** The architecture that the file stores, unless it contradicts the tensors or what the user gave. */
export function storedArchitecture(
  file: ModelFile,
  given: Partial<Architecture>,
): Partial<Architecture> {
  const { path, tensors } = file;
  const architecture = declaredArchitecture(file);
  for (const [name, stored] of Object.entries(architecture)) {
    const wanted = given[name as keyof Architecture] ?? stored;
    // The sizes of the vocabularies are checked against the files.
    if (name === 'dim-vocabs' || String(wanted) === String(stored)) continue;
    const asked = JSON.stringify(wanted);
    const found = JSON.stringify(stored);
    throw new Error(`Option "${name}" is ${asked}, but the model ${path} has ${found}`);
  }
  const defaults = defaultsOf({ ...architectureOptions, ...regularizationOptions });
  const claimed = { ...defaults, ...given, 'dim-vocabs': [0, 0], ...architecture };
  checkArchitecture(claimed);
  requireTensors(transformerParameters(claimed), tensors, path);
  return architecture;
}

// What Marian's .npz and .bin both hold: named tensors, and the architecture as YAML in one more array.
import { inContext } from '../../common/errors.js';
import { LIMITS, pastLimit } from '../../common/limits.js';
import { filterKeys } from '../../common/records.js';
import { VERSION } from '../../common/version.js';
import { formatConfig, parseConfig } from '../../config/config-file.js';
import { choice, flag, list, text, type Values } from '../../config/option.js';
import { checkOptions, pickOptions } from '../../config/resolve.js';
import { CONVENTIONS, type StoredVocabulary } from '../../data/stored-vocabulary.js';
import type { NamedArrays, NpyArray } from '../../io/npz.js';
import { formatYaml } from '../../io/yaml.js';
import { unsupportedInModels } from '../../marian/unsupported.js';
import type { ModelFile } from '../model-file.js';
import { upgradeOutputMatrix } from '../transformer/legacy-output.js';
import {
  type Architecture,
  ownArchitectureOptions,
  statedArchitecture,
} from '../transformer/options.js';

/** Marian passes over arrays whose names begin like this. */
const SPECIAL = 'special:';
const CONFIG = `${SPECIAL}model.yml`;
/** Only in a model of format 1 whose vocabularies were cut or padded by `dim-vocabs`. */
const VOCABULARIES = `${SPECIAL}vocabularies.yml`;

/** What an exported model needs to be used here as it was before. */
const originOptions = {
  'is-from-marian': flag(false, 'Whether Marian saved the model that was exported', { own: true }),
  'text-convention': choice(CONVENTIONS, 'opus-mt', 'Of the .spm files beside it', { own: true }),
};

/**
 * Among the options, but a comment to other programs: Marian would copy an unknown option into the
 * configs that it saves, and Hugging Face's converter refuses an unknown array.
 */
const ownOptions = {
  ...ownArchitectureOptions,
  ...originOptions,
  'vocabulary-fingerprints': { ...list(text('', 'Of the vocabulary of each side')), own: true },
};

/** Options that Marian stores in every model and that converters look up. Only the default is supported. */
const FOR_CONVERTERS = [
  'dec-cell-base-depth',
  'dec-cell-high-depth',
  'transformer-aan-depth',
  'transformer-aan-nogate',
  'transformer-train-position-embeddings',
  'ulr-dim-emb',
];

// Marian reads such text up to a zero byte.
function textArray(yaml: string): NpyArray {
  const data = Int8Array.from(Buffer.from(`${yaml}\0`));
  return { shape: [data.length], data };
}

/** The named array that holds a model's options. */
export function optionsArray(options: unknown): [string, NpyArray] {
  return [CONFIG, textArray(formatYaml(options))];
}

function yamlOf(array?: NpyArray): Record<string, unknown> {
  if (array && array.data.byteLength > LIMITS.yamlBytes)
    throw pastLimit('they have', LIMITS.yamlBytes, 'bytes');
  return parseConfig(new TextDecoder().decode(array?.data).split('\0', 1)[0]);
}

function sizesOf(array?: NpyArray): number[] | undefined {
  const { sizes } = yamlOf(array);
  if (sizes === undefined) return undefined;
  if (Array.isArray(sizes) && sizes.map(Number).every(Number.isFinite)) return sizes.map(Number);
  throw new Error(`${VOCABULARIES} has no list of sizes`);
}

export function fromMarianArrays(path: string, all: NamedArrays): ModelFile {
  const arrays = [...all];
  const tensors = new Map(arrays.filter(([name]) => !name.startsWith(SPECIAL)));
  const specials = new Map(arrays.filter(([name]) => name.startsWith(SPECIAL)));
  try {
    const config = yamlOf(specials.get(CONFIG));
    const own = checkOptions(ownOptions, config);
    return {
      path,
      tensors,
      specials,
      config,
      vocabularySizes: sizesOf(specials.get(VOCABULARIES)),
      fingerprints: own['vocabulary-fingerprints'],
      isFromMarian: own['is-from-marian'] ?? !String(config.version).startsWith('graphgroup'),
      hasLegacyOutput: config.type !== 'custom' && upgradeOutputMatrix(tensors),
    };
  } catch (error) {
    throw inContext(`Cannot read the options in the model ${path}`, error);
  }
}

/** How text is prepared for a model in OPUS-MT's layout. */
export function conventionOf({ config }: ModelFile): StoredVocabulary['convention'] {
  return checkOptions(originOptions, config)['text-convention'] ?? 'opus-mt';
}

export function toMarianArrays(
  tensors: NamedArrays,
  architecture: Architecture,
  fingerprints: string[],
  origin: Partial<Values<typeof originOptions>> = {},
): NamedArrays {
  const stated = statedArchitecture(architecture);
  const config = {
    ...filterKeys(stated, (name) => !(name in ownOptions)),
    ...Object.fromEntries(FOR_CONVERTERS.map((name) => [name, unsupportedInModels[name].usual])),
    version: `graphgroup ${VERSION}`,
  };
  const own = formatConfig(ownOptions, {
    ...pickOptions(ownOptions, stated),
    ...origin,
    'vocabulary-fingerprints': fingerprints,
  });
  return new Map([...tensors, [CONFIG, textArray(formatYaml(config) + own)]]);
}

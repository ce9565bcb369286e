// Marian's model.npz: named float32 tensors, and the architecture as YAML.
import { inContext } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { VERSION } from '../common/version.js';
import { formatConfig, parseConfig } from '../config/config-file.js';
import { list, text } from '../config/option.js';
import { checkOptions, defaultsOf, pickOptions } from '../config/resolve.js';
import { judgeUnsupported } from '../config/unsupported.js';
import type { Checksum } from '../io/checksum.js';
import { type NamedArrays, type NpyArray, readNpz, writeNpz } from '../io/npz.js';
import { formatYaml } from '../io/yaml.js';
import { unsupportedInModels } from '../marian/unsupported.js';
import { requireTensors } from './layout.js';
import { upgradeOutputMatrix } from './transformer/legacy-output.js';
import { checkArchitecture } from './transformer/architecture.js';
import {
  type Architecture,
  architectureOptions,
  regularizationOptions,
} from './transformer/options.js';
import { transformerParameters } from './transformer/parameters.js';

/** Marian passes over arrays whose names begin like this. */
const SPECIAL = 'special:';
const CONFIG = `${SPECIAL}model.yml`;
/** Only in a model of format 1 whose vocabularies were cut or padded by `dim-vocabs`. */
const VOCABULARIES = `${SPECIAL}vocabularies.yml`;

/**
 * Among the options, but a comment to other programs: Marian would copy an unknown option into the
 * configs that it saves, and Hugging Face's converter refuses an unknown array.
 */
const ownOptions = {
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

export interface ModelFile {
  path: string;
  tensors: NamedArrays;
  /** The arrays that are not tensors. */
  specials: NamedArrays;
  /** The options that the file stores. A converted model may have none. */
  config: Record<string, unknown>;
  /** The entries of the vocabulary files that it was trained with, if it says. */
  vocabularySizes?: number[];
  /** Of the vocabularies that it was trained with, if it says. */
  fingerprints?: string[];
  isFromMarian: boolean;
  /** Whether the file has its output matrix the other way round than `tensors` has. */
  hasLegacyOutput: boolean;
}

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

export async function readModelFile(path: string): Promise<ModelFile> {
  if (path.endsWith('.bin')) {
    throw new Error(`${path} is in Marian's binary format. Give the .npz that it was made from`);
  }
  const arrays = [...(await readNpz(path, 'model'))];
  const tensors = new Map(arrays.filter(([name]) => !name.startsWith(SPECIAL)));
  const specials = new Map(arrays.filter(([name]) => name.startsWith(SPECIAL)));
  try {
    const config = yamlOf(specials.get(CONFIG));
    return {
      path,
      tensors,
      specials,
      config,
      vocabularySizes: sizesOf(specials.get(VOCABULARIES)),
      fingerprints: checkOptions(ownOptions, config)['vocabulary-fingerprints'],
      isFromMarian: !String(config.version).startsWith('graphgroup'),
      hasLegacyOutput: config.type !== 'custom' && upgradeOutputMatrix(tensors),
    };
  } catch (error) {
    throw inContext(`Cannot read the options in the model ${path}`, error);
  }
}

export async function writeModelFile(
  path: string,
  tensors: NamedArrays,
  architecture: Architecture,
  fingerprints: string[],
): Promise<Checksum> {
  const config = {
    ...pickOptions(architectureOptions, architecture),
    ...Object.fromEntries(FOR_CONVERTERS.map((name) => [name, unsupportedInModels[name].usual])),
    version: `graphgroup ${VERSION}`,
  };
  const own = formatConfig(ownOptions, { 'vocabulary-fingerprints': fingerprints });
  return writeNpz(path, new Map([...tensors, [CONFIG, textArray(formatYaml(config) + own)]]));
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
    return architecture;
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

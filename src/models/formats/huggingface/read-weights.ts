// Reads a MarianMT model's tensors under Marian's names and in its shapes.
import { excerpt } from '../../../common/errors.js';
import { sizeOf } from '../../../common/numbers.js';
import { transpose } from '../../../common/transpose.js';
import { defaultsOf } from '../../../config/resolve.js';
import type { NamedArrays } from '../../../io/npz.js';
import { areEqual, readFloats, type StoredTensor } from '../../../io/safetensors.js';
import { sharedFloats } from '../../../io/shared-floats.js';
import { embeddingName, OUTPUT_BIAS, outputName } from '../../transformer/names.js';
import { type Architecture, regularizationOptions } from '../../transformer/options.js';
import { transformerParameters } from '../../transformer/parameters.js';
import { positionSignal } from '../../transformer/positions.js';
import {
  isLayerMatrix,
  layerTensorNames,
  layerTensorShape,
  LOGITS_BIAS,
  POSITIONS,
  TABLES,
} from './names.js';
import { architectureOf, type ModelConfig } from './read-config.js';
import type { WeightFiles } from './weight-files.js';

/** Twice what rounding to bfloat16 does to a sine. A float32 file may have been through that too. */
const POSITION_ERROR = 2 ** -8;

/** Takes tensors out of the list of those in the files, so that it ends with those that are not known. */
class Inventory {
  private readonly left: Set<string>;

  constructor(
    private readonly files: WeightFiles,
    private readonly config: ModelConfig,
  ) {
    this.left = new Set(files.tensors.keys());
  }

  find(name: string, shape?: number[]): StoredTensor | undefined {
    const tensor = this.files.tensors.get(name);
    this.left.delete(name);
    if (!tensor || !shape || String(tensor.shape) === String(shape)) return tensor;
    throw this.mismatch(
      `${name} in ${tensor.path} has shape [${tensor.shape.join(', ')}], not [${shape.join(', ')}]`,
    );
  }

  /** The first of `names` that the files have. All that they have must be of this shape. */
  require(names: string[], shape: number[]): StoredTensor {
    const tensor = names.map((name) => this.find(name, shape)).find(Boolean);
    if (!tensor) throw this.mismatch(`${this.files.path} has no tensor ${names[0]}`);
    return tensor;
  }

  requireNoOthers(): void {
    for (const name of this.left)
      throw this.mismatch(`${this.files.path} has the unknown tensor ${excerpt(name)}`);
  }

  private mismatch(finding: string): Error {
    return new Error(
      `${finding}, so it is not the MarianMT model that ${this.config.path} describes`,
    );
  }
}

/**
 * A file has a tied table under one of its names or under several, by the version that wrote it. As in
 * transformers 5, tables that differ are not tied, whatever the config says.
 */
function findTables(
  inventory: Inventory,
  config: ModelConfig,
  { 'dim-vocabs': rows, 'dim-emb': width }: Architecture,
): Record<'encoder' | 'decoder' | 'output', StoredTensor> {
  const { share_encoder_decoder_embeddings: shares, tie_word_embeddings: ties } = config;
  const [sourceShape, targetShape] = rows.map((words) => [words, width]);
  const tied = ties ? [TABLES.output] : [];
  const shared = [TABLES.shared, TABLES.decoder, TABLES.encoder, ...tied];
  const encoder = inventory.require([TABLES.encoder, ...(shares ? shared : [])], sourceShape);
  let decoder = inventory.require([TABLES.decoder, ...(shares ? shared : tied)], targetShape);
  if (shares && areEqual(encoder, decoder)) decoder = encoder;
  let output = inventory.require([TABLES.output, ...(ties ? [decoder.name] : [])], targetShape);
  if (ties && areEqual(decoder, output)) output = decoder;
  return { encoder, decoder, output };
}

/** Without a table of its own, transformers computes its usual one. */
function kindOfPositions(
  table: StoredTensor | undefined,
  width: number,
): Architecture['transformer-positions'] {
  if (!table) return 'huggingface';
  if (table.shape.length === 2 && table.shape[1] === width) {
    const values = readFloats(table, new Float32Array(sizeOf(table.shape)));
    for (const kind of ['huggingface', 'marian'] as const) {
      const signal = positionSignal(kind, width, table.shape[0]);
      if (values.every((value, i) => Math.abs(value - signal[i]) <= POSITION_ERROR)) return kind;
    }
  }
  throw new Error(
    `${table.name} in ${table.path} holds neither Marian's nor Hugging Face's sinusoids, ` +
      'and graphgroup has no learned positions',
  );
}

function findPositions(inventory: Inventory, width: number): Architecture['transformer-positions'] {
  const tables = POSITIONS.map((name) => inventory.find(name));
  const [encoder, decoder] = tables.map((table) => kindOfPositions(table, width));
  if (encoder === decoder) return encoder;
  throw new Error(
    `${POSITIONS.join(' and ')} in ${tables.find(Boolean)!.path} differ, ` +
      'but graphgroup has one kind of positions for both',
  );
}

/** The tensor in the files for each of the model's. Nothing large has been read. */
interface FoundWeights {
  architecture: Architecture;
  sources: Map<string, StoredTensor>;
}

export function findWeights(files: WeightFiles, config: ModelConfig): FoundWeights {
  const inventory = new Inventory(files, config);
  const stated = architectureOf(config);
  const { encoder, decoder, output } = findTables(inventory, config, stated);
  const bias = inventory.find(LOGITS_BIAS, [1, output.shape[0]]);
  const architecture: Architecture = {
    ...stated,
    'tied-embeddings-all': encoder === decoder && decoder === output,
    'tied-embeddings-src': encoder === decoder && decoder !== output,
    'tied-embeddings': encoder !== decoder && decoder === output,
    'output-omit-bias': !bias,
    'transformer-positions': findPositions(inventory, config.d_model),
  };
  const sources = new Map([
    [embeddingName(architecture, 'encoder'), encoder],
    [embeddingName(architecture, 'decoder'), decoder],
    [outputName(architecture), output],
  ]);
  if (bias) sources.set(OUTPUT_BIAS, bias);
  const shapes = shapesOf(architecture);
  for (const [name, own] of layerTensorNames(architecture))
    sources.set(own, inventory.require([name], layerTensorShape(own, shapes.get(own)!)));
  inventory.requireNoOthers();
  return { architecture, sources };
}

function shapesOf(architecture: Architecture): Map<string, number[]> {
  const options = { ...defaultsOf(regularizationOptions), ...architecture };
  return new Map(transformerParameters(options).map(({ name, shape }) => [name, shape]));
}

export function readWeights({ architecture, sources }: FoundWeights): NamedArrays {
  const tensors: NamedArrays = new Map();
  let scratch = new Float32Array();
  for (const [name, shape] of shapesOf(architecture)) {
    const source = sources.get(name)!;
    const data = sharedFloats(sizeOf(shape));
    if (isLayerMatrix(name)) {
      if (scratch.length < data.length) scratch = new Float32Array(data.length);
      transpose(readFloats(source, scratch.subarray(0, data.length)), source.shape[0], data);
    } else readFloats(source, data);
    tensors.set(name, { shape, data });
  }
  return tensors;
}

// Expresses graphgroup's own options of the architecture in what Marian and Bergamot compute.
//
// Other positions cannot be expressed. Both programs can read a table of positions, Wpos, but their
// search then gives every target word the first row.
import { messageOf } from '../../../common/errors.js';
import { mapValues } from '../../../common/records.js';
import { defaultsOf, type Raw } from '../../../config/resolve.js';
import type { NamedArrays, NpyArray } from '../../../io/npz.js';
import { embeddingScale, sharesEmbeddings } from '../../transformer/architecture.js';
import { embeddingName, layerNames, outputName, type Stack } from '../../transformer/names.js';
import { MARIANS_NUMBERS, ownArchitectureOptions } from '../../transformer/options.js';
import { requireOptions, type WholeModel } from '../format.js';

function change(
  tensors: NamedArrays,
  name: string,
  valueAt: (value: number, index: number) => number,
): void {
  const { shape, data } = tensors.get(name)!;
  tensors.set(name, { shape, data: data.map(valueAt) });
}

function requireValues(format: string, model: WholeModel, values: Raw): void {
  requireOptions(
    format,
    model,
    mapValues(values, (value) => [value]),
  );
}

function requireMariansNumbers(format: string, model: WholeModel): void {
  try {
    requireValues(format, model, MARIANS_NUMBERS);
  } catch (error) {
    const flags = Object.entries(MARIANS_NUMBERS).map(([name, value]) => `--${name} ${value}`);
    throw new Error(
      `${messageOf(error)}. To export it with Marian's values, which changes some translations, add ` +
        `${flags.join(' ')}. The same flags make evaluate measure that change, and train adapt the model to it`,
      { cause: error },
    );
  }
}

/** The two changes below rely on the layers that Hugging Face's models have. */
function requirePlainLayers(format: string, model: WholeModel, option: string): void {
  requireOptions(`${format}, given "${option}",`, model, {
    'transformer-preprocess': ['', 'd'],
    'transformer-postprocess': ['dan', 'an'],
    'transformer-postprocess-emb': ['', 'd'],
    'transformer-postprocess-top': ['', 'd'],
    'transformer-decoder-autoreg': ['self-attention'],
    'transformer-no-projection': [false],
    'transformer-tied-layers': [[]],
    'transformer-disable-position-embeddings': [false],
  });
}

/** Makes up for the factor sqrt(dim-emb). A tied output layer gets the factor back from its input. */
function shrinkEmbeddings({ architecture, tensors }: WholeModel): void {
  const factor = Math.sqrt(architecture['dim-emb']);
  const tables = new Set([
    embeddingName(architecture, 'encoder'),
    embeddingName(architecture, 'decoder'),
  ]);
  for (const table of tables) change(tensors, table, (value) => value / factor);
  if (!tables.has(outputName(architecture))) return;
  const last = layerNames(architecture, 'decoder').at(-1);
  for (const part of ['scale', 'bias'])
    change(tensors, `${last}_ffn_ffn_ln_${part}`, (value) => value * factor);
}

/** Has the first layer of a stack compute as if `shift` were added to its input. */
function shiftInput(tensors: NamedArrays, stack: Stack, shift: NpyArray['data']): void {
  const prefix = `${stack}_l1_self`;
  for (const part of 'qkv') {
    const matrix = tensors.get(`${prefix}_W${part}`)!.data;
    change(tensors, `${prefix}_b${part}`, (bias, column) => {
      for (const [row, value] of shift.entries())
        bias += value * matrix[row * shift.length + column];
      return bias;
    });
  }
  change(tensors, `${prefix}_bo`, (bias, column) => bias + shift[column]);
}

/**
 * Marian's decoder starts from zeros. So the start token's row is taken from every row, and the first
 * layer's biases add it again. In a tied output layer that moves all logits alike, which changes nothing.
 */
function startFromZeros({ architecture, tensors }: WholeModel): void {
  const { 'dim-emb': width, 'transformer-start-token': token } = architecture;
  const table = embeddingName(architecture, 'decoder');
  const start = tensors.get(table)!.data.slice(token * width, (token + 1) * width);
  change(tensors, table, (value, i) => value - start[i % width]);
  const shift = start.map((value) => value * embeddingScale(architecture));
  shiftInput(tensors, 'decoder', shift);
  if (sharesEmbeddings(architecture)) shiftInput(tensors, 'encoder', shift);
}

/** A model that gives the same probabilities without graphgroup's own options. Throws if there is none. */
export function inMariansArithmetic(format: string, given: WholeModel): WholeModel {
  requireMariansNumbers(format, given);
  const model = {
    ...given,
    architecture: { ...given.architecture },
    tensors: new Map(given.tensors),
  };
  const { architecture } = model;
  if (architecture['transformer-unscaled-embeddings']) {
    requirePlainLayers(format, model, 'transformer-unscaled-embeddings');
    shrinkEmbeddings(model);
    architecture['transformer-unscaled-embeddings'] = false;
  }
  if (architecture['transformer-start-token'] >= 0) {
    requirePlainLayers(format, model, 'transformer-start-token');
    if (architecture['enc-depth'] === 0)
      requireOptions(format, model, { 'transformer-start-token': [-1] });
    startFromZeros(model);
    architecture['transformer-start-token'] = -1;
  }
  requireValues(format, model, defaultsOf(ownArchitectureOptions));
  return model;
}

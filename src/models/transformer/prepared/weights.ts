// Prepares a trained model's matrices for the native backend, once for all threads.
import { alignedFloats, nativeKernels } from '../../../backends/native/addon.js';
import {
  type MatrixData,
  prepareMatrix,
  prepareTable,
} from '../../../backends/native/prepared/matrix.js';
import { PRODUCT_UNITS, type ProductUnit } from '../../../backends/native/prepared/units.js';
import { sum } from '../../../common/numbers.js';
import { sideCount } from '../architecture.js';
import { embeddingName, outputName } from '../names.js';
import type { TransformerOptions } from '../options.js';
import { transformerParameters } from '../parameters.js';

export interface StoredWeight {
  shape: number[];
  /** Empty if `matrix` serves every use of the tensor. */
  data: Float32Array;
  matrix?: MatrixData;
}

export type StoredWeights = Record<string, StoredWeight>;

export function bytesOf(weights: StoredWeights): number {
  const each = Object.values(weights);
  return sum(each.map(({ data, matrix }) => data.byteLength + (matrix?.cells.byteLength ?? 0)));
}

/**
 * Uses up `weights`: a matrix's memory goes back to the system as soon as it is prepared, so the model is never held
 * twice. Embeddings are looked up in float32, so in 8 bits an output layer that is tied to them keeps both forms.
 */
export function prepareWeights(
  options: TransformerOptions,
  weights: StoredWeights,
  unit: ProductUnit,
): StoredWeights {
  const addon = nativeKernels().addon!;
  const output = outputName(options);
  const tables = [embeddingName(options, 'decoder')];
  if (sideCount(options) === 2) tables.push(embeddingName(options, 'encoder'));
  const matrices = transformerParameters(options).filter(
    ({ name, isHiddenMatrix }) => isHiddenMatrix || name === output,
  );
  const sizes = matrices.map(({ name, shape }) => {
    const [inputs, outputs] = name === output ? shape.toReversed() : shape;
    return addon.preparedSize(inputs, outputs, PRODUCT_UNITS.indexOf(unit));
  });
  const allocate = slabsFor(sum(sizes));
  const buffers = Object.values(weights).map(({ data }) => data.buffer);
  const prepared = { ...weights };
  for (const { name } of matrices) {
    const { shape, data } = weights[name];
    const transposed = name === output;
    const isKept = unit !== 'float32' && tables.includes(name);
    const isAlone = buffers.indexOf(data.buffer) === buffers.lastIndexOf(data.buffer);
    const release = (part: Float32Array): void => {
      if (!isKept && isAlone) addon.releasePages(part);
    };
    const matrix =
      transposed && unit === 'float32'
        ? prepareTable(addon, weights[name], allocate, release)
        : prepareMatrix(addon, weights[name], { transposed, unit }, allocate);
    release(data);
    prepared[name] = { shape, data: isKept ? data : new Float32Array(), matrix };
  }
  return prepared;
}

/** Floats in a slab, unless one matrix needs more. */
const SLAB = 64 * 2 ** 20;

/** Gives out shared memory from a few long arrays, which unlike many short ones can have large pages. */
function slabsFor(total: number): (length: number) => Float32Array {
  let free: Float32Array = new Float32Array();
  return (length) => {
    if (length > free.length)
      free = alignedFloats(Math.max(length, Math.min(total, SLAB)), SharedArrayBuffer);
    const taken = free.subarray(0, length);
    free = free.subarray(length);
    total -= length;
    return taken;
  };
}

// Older Marian models hold an untied output matrix as [width, words], under another name.
import { transpose } from '../../common/transpose.js';
import type { NamedArrays, NpyArray } from '../../io/npz.js';
import type { Layout } from '../layout.js';
import { OUTPUT_MATRIX } from './names.js';

const LEGACY_MATRIX = 'decoder_ff_logit_out_W';

function transposeInPlace(data: NpyArray['data'], rows: number): void {
  transpose(data.slice(), rows, data);
}

/** Gives such a matrix the usual name and shape. Returns whether there was one. */
export function upgradeOutputMatrix(tensors: NamedArrays): boolean {
  const matrix = tensors.get(LEGACY_MATRIX);
  if (matrix?.shape.length !== 2) return false;
  const [width, words] = matrix.shape;
  transposeInPlace(matrix.data, width);
  tensors.delete(LEGACY_MATRIX);
  tensors.set(OUTPUT_MATRIX, { shape: [words, width], data: matrix.data });
  return true;
}

/** The same for the flat arrays of that model's optimizer file. Both names sort to the same place. */
export function upgradeOptimizerArrays(arrays: NamedArrays, layout: Layout): void {
  const slot = layout.slots.find(({ name }) => name === OUTPUT_MATRIX);
  if (!slot) return;
  const [, width] = slot.shape;
  for (const { data } of arrays.values()) {
    if (data instanceof Float32Array) transposeInPlace(data.subarray(slot.begin, slot.end), width);
  }
}

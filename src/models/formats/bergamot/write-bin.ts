// Writes the .bin that Bergamot's engine takes, with 8-bit matrices.
import { roundUp } from '../../../common/numbers.js';
import { bytesOf, totalBytes } from '../../../io/bytes.js';
import type { NamedArrays, NpyArray } from '../../../io/npz.js';
import { OUTPUT_MATRIX } from '../../transformer/names.js';
import { ALIGNMENT, liesTransposed, NUMBER_BYTES, TYPE, VERSION } from '../marian/bin-layout.js';
import { quantize } from '../marian/intgemm.js';

function numbers(values: number[]): Uint8Array {
  return bytesOf(BigUint64Array.from(values, BigInt));
}

function padded(...parts: ArrayBufferView[]): Uint8Array[] {
  const pieces = parts.map(bytesOf);
  const length = totalBytes(pieces);
  return [...pieces, new Uint8Array(roundUp(length, ALIGNMENT) - length)];
}

function encode(name: string, { shape, data }: NpyArray): { type: number; pieces: Uint8Array[] } {
  if (!(data instanceof Float32Array)) return { type: TYPE.int8, pieces: padded(data) };
  // The engine can transpose an output matrix only while it is float32. It then quantises it itself.
  if (shape[0] === 1 || name === OUTPUT_MATRIX) return { type: TYPE.float32, pieces: padded(data) };
  const { integers, multiplier } = quantize(data, shape[1], liesTransposed(name));
  return { type: TYPE.forkIntgemm8, pieces: padded(integers, Float32Array.of(multiplier)) };
}

/** The file, piece by piece. `arrays` has float32 tensors, and text as int8. */
export function formatIntgemm8(arrays: NamedArrays): Uint8Array[] {
  const items = [...arrays].map(([name, array]) => ({
    name: Buffer.from(`${name}\0`),
    shape: Int32Array.from(array.shape),
    ...encode(name, array),
  }));
  const header = [
    numbers([VERSION.plain, items.length]),
    ...items.map(({ name, type, shape, pieces }) =>
      numbers([name.length, type, shape.length, totalBytes(pieces)]),
    ),
    ...items.map(({ name }) => name),
    ...items.map(({ shape }) => bytesOf(shape)),
  ];
  const padding = ALIGNMENT - ((totalBytes(header) + NUMBER_BYTES) % ALIGNMENT);
  return [
    Buffer.concat([...header, numbers([padding]), new Uint8Array(padding)]),
    ...items.flatMap(({ pieces }) => pieces),
  ];
}

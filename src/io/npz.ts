// NumPy's archive of named arrays, which is Marian's file format.
import type { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import * as yauzl from 'yauzl';
import { inContext } from '../common/errors.js';
import { range, roundUp, sizeOf } from '../common/numbers.js';
import { replaceFile, requireFile } from './files.js';
import { writeZip } from './zip-writer.js';

const TYPES = { f4: Float32Array, f8: Float64Array, i1: Int8Array };

export interface NpyArray {
  shape: number[];
  data: Float32Array | Float64Array | Int8Array;
}

export type NamedArrays = Map<string, NpyArray>;

const MAGIC = '\x93NUMPY\x01\x00';
/** The magic, and two bytes for the length of the header that follows. */
const PREAMBLE_BYTES = MAGIC.length + 2;
const CHUNK_BYTES = 2 ** 28;

/** The bytes of an array, in pieces: one view cannot span more than 4 GB. */
function byteChunks({ buffer, byteOffset, byteLength }: NpyArray['data']): Uint8Array[] {
  return range(Math.ceil(byteLength / CHUNK_BYTES)).map((i) => {
    const start = i * CHUNK_BYTES;
    return new Uint8Array(buffer, byteOffset + start, Math.min(CHUNK_BYTES, byteLength - start));
  });
}

function formatHeader({ shape, data }: NpyArray): Buffer {
  const [type] = Object.entries(TYPES).find(([, Type]) => data instanceof Type)!;
  const tuple = `(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`;
  const text = `{'descr': '<${type}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const length = roundUp(PREAMBLE_BYTES + text.length + 1, 16) - PREAMBLE_BYTES;
  const header = Buffer.from(`${MAGIC}..${text.padEnd(length - 1)}\n`, 'latin1');
  header.writeUInt16LE(length, MAGIC.length);
  return header;
}

/** An empty array of the type and shape that `header` describes, which must fill `bytes`. */
function allocate(header: string, bytes: number): NpyArray {
  const type = /'descr':\s*'[<|]?(\w+)'/.exec(header)?.[1] ?? 'unknown';
  const tuple = /'shape':\s*\(([\d,\s]*)\)/.exec(header)?.[1];
  if (!header.startsWith(MAGIC) || tuple === undefined) throw new Error('it is not a NumPy array');
  if (!Object.hasOwn(TYPES, type)) throw new Error(`its type is ${type}, not float32`);
  if (/'fortran_order':\s*True/.test(header)) throw new Error('it is in column-major order');
  const Type = TYPES[type as keyof typeof TYPES];
  const shape = tuple.match(/\d+/g)?.map(Number) ?? [];
  if (sizeOf(shape) * Type.BYTES_PER_ELEMENT > bytes) throw new Error('it is cut short');
  return { shape, data: new Type(sizeOf(shape)) };
}

async function readArray(stream: Readable, entry: yauzl.Entry): Promise<NpyArray> {
  let head = Buffer.alloc(0);
  let array: NpyArray | undefined;
  let filled = 0;
  let checksum = 0;
  for await (let bytes of stream as AsyncIterable<Buffer>) {
    checksum = crc32(bytes, checksum);
    if (!array) {
      head = Buffer.concat([head, bytes]);
      if (head.length < PREAMBLE_BYTES) continue;
      const end = PREAMBLE_BYTES + head.readUInt16LE(MAGIC.length);
      if (head.length < end) continue;
      array = allocate(head.toString('latin1', 0, end), entry.uncompressedSize - end);
      bytes = head.subarray(end);
    }
    const count = Math.min(bytes.length, array.data.byteLength - filled);
    new Uint8Array(array.data.buffer, filled, count).set(bytes.subarray(0, count));
    filled += count;
  }
  if (!array) throw new Error('it is not a NumPy array');
  if (checksum !== entry.crc32) throw new Error('it is damaged: its checksum is wrong');
  return array;
}

/** Reads the arrays whose names `wanted` accepts. `role` says what the file is, for errors. */
export async function readNpz(
  path: string,
  role: string,
  wanted: (name: string) => boolean = () => true,
): Promise<NamedArrays> {
  requireFile(path, role);
  const arrays: NamedArrays = new Map();
  try {
    const zip = await yauzl.openPromise(path);
    for await (const entry of zip.eachEntry()) {
      const name = entry.fileName.replace(/\.npy$/, '');
      if (!wanted(name)) continue;
      const stream = await zip.openReadStreamPromise(entry);
      const array = await readArray(stream, entry).catch((error: unknown) => {
        throw inContext(`array ${name}`, error);
      });
      arrays.set(name, array);
    }
  } catch (error) {
    throw inContext(`Cannot read the ${role} ${path}`, error);
  }
  return arrays;
}

export async function writeNpz(path: string, arrays: NamedArrays): Promise<void> {
  const entries = [...arrays].map(([name, array]) => ({
    name: `${name}.npy`,
    chunks: [formatHeader(array), ...byteChunks(array.data)],
  }));
  await replaceFile(path, (file) => writeZip(file, entries));
}

// NumPy's archive of named arrays, which is Marian's file format.
import { open } from 'node:fs/promises';
import { inContext } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { range, roundUp, sizeOf } from '../common/numbers.js';
import { shellWord } from '../common/scripts.js';
import type { Checksum } from './checksum.js';
import { replaceFile, requireFile } from './files.js';
import { POINTER_BYTES, requireNoPointer, requirePlain } from './signatures.js';
import { crcOf, formatZip, ZipReader } from './zip.js';

const TYPES = { f4: Float32Array, f8: Float64Array, i1: Int8Array };

export interface NpyArray {
  shape: number[];
  data: Float32Array | Float64Array | Int8Array;
}

export type NamedArrays = Map<string, NpyArray>;

/** Makes room for an array of float32. */
export type Floats = (length: number) => Float32Array;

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

async function readArray(zip: ZipReader, checksum: number, floats: Floats): Promise<NpyArray> {
  const preamble = await zip.read(PREAMBLE_BYTES);
  if (!preamble.toString('latin1').startsWith(MAGIC)) throw new Error('it is not a NumPy array');
  const header = await zip.read(preamble.readUInt16LE(MAGIC.length));
  const text = header.toString('latin1');
  const type = /'descr':\s*'[<|]?(\w+)'/.exec(text)?.[1] ?? 'unknown';
  const tuple = /'shape':\s*\(([\d,\s]*)\)/.exec(text)?.[1];
  if (tuple === undefined) throw new Error('it has no shape');
  if (!Object.hasOwn(TYPES, type)) throw new Error(`its type is ${type}, not float32`);
  if (/'fortran_order':\s*True/.test(text)) throw new Error('it is in column-major order');

  const Type = TYPES[type as keyof typeof TYPES];
  const shape = tuple.match(/\d+/g)?.map(Number) ?? [];
  if (shape.length > LIMITS.axes) throw pastLimit('it has', LIMITS.axes, 'axes');
  if (Math.max(...shape) > LIMITS.elements || sizeOf(shape) > LIMITS.elements)
    throw pastLimit('it claims', LIMITS.elements, 'elements');
  zip.require(sizeOf(shape) * Type.BYTES_PER_ELEMENT);
  const data = Type === Float32Array ? floats(sizeOf(shape)) : new Type(sizeOf(shape));
  const chunks = byteChunks(data);
  for (const chunk of chunks) await zip.readInto(chunk);
  // Past 4 GB, Marian's checksum covers only part of an array.
  if (data.byteLength < 2 ** 32 && crcOf([preamble, header, ...chunks]) !== checksum) {
    throw new Error('it is damaged: its checksum is wrong');
  }
  return { shape, data };
}

/** `role` says what the file is, for errors. */
export async function readNpz(
  path: string,
  role: string,
  floats: Floats = (length) => new Float32Array(length),
): Promise<NamedArrays> {
  requireFile(path, role);
  const arrays: NamedArrays = new Map();
  const file = await open(path);
  let zip: ZipReader | undefined;
  try {
    const { buffer: head } = await file.read(Buffer.alloc(POINTER_BYTES), 0, POINTER_BYTES, 0);
    requireNoPointer(head);
    if (!head.toString().startsWith('PK'))
      requirePlain(
        head,
        (command) => `Save what this prints as an .npz: ${command} ${shellWord(path)}`,
      );
    zip = new ZipReader(file, (await file.stat()).size);
    for (let entry; (entry = await zip.nextEntry());) {
      const name = entry.name.replace(/\.npy$/, '');
      if (arrays.has(name)) throw new Error(`it has two arrays named ${name}`);
      if (arrays.size === LIMITS.arrays) throw pastLimit('it has', LIMITS.arrays, 'arrays');
      const array = await readArray(zip, entry.checksum, floats).catch((error: unknown) => {
        throw inContext(`array ${name}`, error);
      });
      arrays.set(name, array);
    }
    return arrays;
  } catch (error) {
    throw inContext(`Cannot read the ${role} ${path}`, error);
  } finally {
    zip?.closeEntry();
    await file.close();
  }
}

export function formatNpz(arrays: NamedArrays): Iterable<Uint8Array> {
  const entries = [...arrays].map(([name, array]) => ({
    name: `${name}.npy`,
    chunks: [formatHeader(array), ...byteChunks(array.data)],
  }));
  return formatZip(entries);
}

export async function writeNpz(path: string, arrays: NamedArrays): Promise<Checksum> {
  return replaceFile(path, formatNpz(arrays));
}

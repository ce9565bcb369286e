// Reads Marian's .bin, as marian-conv writes it, into float32 tensors.
import { open } from 'node:fs/promises';
import { excerpt, inContext } from '../../../common/errors.js';
import { LIMITS, pastLimit } from '../../../common/limits.js';
import { range, sizeOf, sum } from '../../../common/numbers.js';
import { shellWord } from '../../../common/scripts.js';
import { ByteReader } from '../../../io/byte-reader.js';
import { requireFile } from '../../../io/files.js';
import { widenFloat16 } from '../../../io/float16.js';
import type { NamedArrays, NpyArray } from '../../../io/npz.js';
import { sharedFloats } from '../../../io/shared-floats.js';
import { POINTER_BYTES, requireNoPointer, requirePlain } from '../../../io/signatures.js';
import { readStart } from '../../../io/small-files.js';
import type { ModelFile } from '../../model-file.js';
import { fromMarianArrays } from '../marian-arrays.js';
import { ALIGNMENT, liesTransposed, NUMBER_BYTES, TYPE, VERSION } from './bin-layout.js';
import { dequantize } from './intgemm.js';

interface Item {
  name: string;
  type: number;
  shape: number[];
  /** Of its data, with padding. */
  bytes: number;
}

const FORK_TYPES = [TYPE.forkIntgemm8, TYPE.forkIntgemm16];
const INTGEMM_TYPES = [TYPE.intgemm8, TYPE.intgemm16, ...FORK_TYPES];

/** Their layout depends on the processor that they were made for. */
const PACKED_TYPES: Record<number, string> = {
  0x802: 'packed16',
  0x1801: 'packed8avx2',
  0x2801: 'packed8avx512',
  0x18001: 'intgemm8ssse3',
  0x11001: 'intgemm8avx2',
  0x12001: 'intgemm8avx512',
  0x13001: 'intgemm8avx512vnni',
  0x14002: 'intgemm16sse2',
  0x11002: 'intgemm16avx2',
  0x12002: 'intgemm16avx512',
};

/** The fork's scale for the input of an integer product, which float32 does not need. */
const ALPHA = /_QuantMultA$/;

const LONGEST_NAME = 1000;
const MULTIPLIER_BYTES = Float32Array.BYTES_PER_ELEMENT;

async function readNumbers(reader: ByteReader, count: number): Promise<number[]> {
  const bytes = await reader.read(count * NUMBER_BYTES);
  return range(count).map((i) => Number(bytes.readBigUInt64LE(i * NUMBER_BYTES)));
}

async function readItemCount(reader: ByteReader, path: string): Promise<number> {
  const head = await reader.read(2 * NUMBER_BYTES);
  const version = Number(head.readBigUInt64LE());
  if (version === VERSION.encrypted)
    throw new Error('it is encrypted. Give the .npz that it was made from');
  if (version !== VERSION.plain) {
    requireNoPointer(readStart(path, POINTER_BYTES));
    requirePlain(
      head,
      (command) => `Save what this prints as a .bin: ${command} ${shellWord(path)}`,
    );
    throw new Error("it is not in Marian's binary format");
  }
  const count = Number(head.readBigUInt64LE(NUMBER_BYTES));
  if (count > LIMITS.arrays) throw pastLimit('it claims', LIMITS.arrays, 'arrays');
  return count;
}

async function readHeader(reader: ByteReader, path: string): Promise<Item[]> {
  const count = await readItemCount(reader, path);
  const numbers = await readNumbers(reader, 4 * count);
  const entries = range(count).map((i) => {
    const [nameBytes, type, axes, bytes] = numbers.slice(4 * i, 4 * i + 4);
    if (nameBytes > LONGEST_NAME) throw pastLimit('a name claims', LONGEST_NAME, 'bytes');
    if (axes > LIMITS.axes) throw pastLimit('an array claims', LIMITS.axes, 'axes');
    return { nameBytes, type, axes, bytes };
  });
  const names: string[] = [];
  for (const { nameBytes } of entries)
    names.push(String(await reader.read(nameBytes)).replace(/\0$/, ''));
  const items: Item[] = [];
  for (const [i, { type, axes, bytes }] of entries.entries()) {
    const shape = new Int32Array(axes);
    await reader.readInto(shape);
    items.push({ name: names[i], type, shape: [...shape], bytes });
  }
  const [padding] = await readNumbers(reader, 1);
  if (padding > ALIGNMENT) throw new Error('its header is damaged');
  await reader.read(padding);
  reader.require(sum(items.map(({ bytes }) => bytes)));
  return items;
}

/** The bytes that follow an item's data. Throws for an item that cannot be read. */
function paddingOf({ type, shape, bytes }: Item): number {
  if (!Object.values(TYPE).includes(type)) {
    const found = PACKED_TYPES[type]
      ? `${PACKED_TYPES[type]}, which is laid out for one kind of processor`
      : `0x${type.toString(16)}, which no model's weights have`;
    throw new Error(
      `its type is ${found}. Give the .npz that the model was made from, or what marian-conv ` +
        'makes of that with --gemm-type float32 or intgemm8',
    );
  }
  if (sizeOf(shape) > LIMITS.elements) throw pastLimit('it claims', LIMITS.elements, 'elements');
  const trailer = INTGEMM_TYPES.includes(type) ? MULTIPLIER_BYTES : 0;
  const padding = bytes - sizeOf(shape) * (type & 0xff) - trailer;
  if (shape.some((length) => length < 1) || padding < 0 || padding > ALIGNMENT)
    throw new Error(
      `it is damaged: its shape [${shape.join(', ')}] does not fit its ${bytes} bytes`,
    );
  return padding;
}

/** Reads the data of items. Those that are not float32 pass through one buffer. */
class DataReader {
  private buffer = new ArrayBuffer(0);

  constructor(private readonly reader: ByteReader) {}

  async read(item: Item): Promise<NpyArray['data']> {
    const padding = paddingOf(item);
    const data = await this.readElements(item, sizeOf(item.shape));
    await this.reader.read(padding);
    return data;
  }

  private async readElements(
    { name, type, shape }: Item,
    length: number,
  ): Promise<NpyArray['data']> {
    if (type === TYPE.int8) return this.filled(new Int8Array(length));
    if (type === TYPE.float32) return this.filled(sharedFloats(length));
    const width = type & 0xff;
    if (this.buffer.byteLength < length * width) this.buffer = new ArrayBuffer(length * width);
    if (type === TYPE.float16) {
      const floats = sharedFloats(length);
      widenFloat16(await this.filled(new Uint16Array(this.buffer, 0, length)), floats);
      return floats;
    }
    const Integers = width === 1 ? Int8Array : Int16Array;
    const integers = await this.filled(new Integers(this.buffer, 0, length));
    const [multiplier] = await this.filled(new Float32Array(1));
    // It is infinite for a matrix of zeros.
    if (!(multiplier > 0) && !ALPHA.test(name))
      throw new Error(`it is damaged: its multiplier is ${multiplier}`);
    return dequantize(integers, multiplier, shape.at(-1) ?? 1, liesTransposed(name));
  }

  private async filled<T extends ArrayBufferView>(array: T): Promise<T> {
    await this.reader.readInto(array);
    return array;
  }
}

async function readArrays(reader: ByteReader, items: Item[]): Promise<NamedArrays> {
  const arrays: NamedArrays = new Map();
  const dataReader = new DataReader(reader);
  for (const item of items) {
    const { name, shape } = item;
    if (arrays.has(name)) throw new Error(`it has two arrays named ${excerpt(name)}`);
    const data = await dataReader.read(item).catch((error: unknown) => {
      throw inContext(`array ${excerpt(name)}`, error);
    });
    if (!ALPHA.test(name)) arrays.set(name, { shape, data });
  }
  await reader.requireEnd();
  return arrays;
}

/** Where the fork computes a model differently, its weights would give other translations here. */
function requireSameArithmetic({ path, config }: ModelFile): void {
  const differs = { 'transformer-preprocess': /n/, 'transformer-ffn-activation': /gelu/ };
  for (const [name, pattern] of Object.entries(differs)) {
    if (!pattern.test(String(config[name] ?? ''))) continue;
    throw new Error(
      `The model ${path} cannot be used: it was made for Bergamot, which computes "${name}" ` +
        `${config[name]} differently from Marian and graphgroup`,
    );
  }
}

export async function readBinFile(path: string): Promise<ModelFile> {
  requireFile(path, 'model');
  const file = await open(path);
  let reader: ByteReader | undefined;
  let items: Item[];
  let arrays: NamedArrays;
  try {
    reader = await ByteReader.of(file);
    items = await readHeader(reader, path);
    arrays = await readArrays(reader, items);
  } catch (error) {
    throw inContext(`Cannot read the model ${path}`, error);
  } finally {
    reader?.close();
    await file.close();
  }
  const model = fromMarianArrays(path, arrays);
  if (items.some(({ type }) => FORK_TYPES.includes(type))) requireSameArithmetic(model);
  return model;
}

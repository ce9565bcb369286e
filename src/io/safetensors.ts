// Hugging Face's file of named tensors: the length of a header, that header as JSON, and the tensors' bytes.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { z } from 'zod';
import { excerpt, inContext } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { roundUp, sizeOf, withCommas } from '../common/numbers.js';
import { bytesOf } from './bytes.js';
import { requireFile } from './files.js';
import { widenBfloat16, widenFloat16 } from './float16.js';
import { requireNoPointer } from './signatures.js';

const LENGTH_BYTES = 8;
const METADATA = '__metadata__';
const TYPE_BYTES = { F32: 4, F16: 2, BF16: 2 };
const WIDEN = { F16: widenFloat16, BF16: widenBfloat16 };
/** Floats that are read or written at a time. */
const CHUNK = 2 ** 18;

const count = z.int().nonnegative();
const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(count).max(LIMITS.axes),
  data_offsets: z.tuple([count, count]),
});
const headerSchema = z
  .object({ [METADATA]: z.record(z.string(), z.string()).nullish() })
  .catchall(entrySchema);

/** A tensor that has not been read. Its shape has been checked against the length of its file. */
export interface StoredTensor {
  path: string;
  name: string;
  shape: number[];
  type: keyof typeof TYPE_BYTES;
  /** Where its bytes begin in the file. */
  start: number;
}

export interface Safetensors {
  tensors: Map<string, StoredTensor>;
  metadata: Record<string, string>;
}

/** Gives `use` the open file, and names it in any error. */
function withFile<T>(path: string, use: (file: number) => T): T {
  requireFile(path, 'model');
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    return use(file);
  } catch (error) {
    throw inContext(`Cannot read the model ${path}`, error);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function cutShort(size: number, needed: number | bigint): Error {
  return new Error(
    `it has ${withCommas(size)} bytes, but claims ${withCommas(Number(needed))}, ` +
      'so it is cut short or damaged. Download it again',
  );
}

function fill<View extends NodeJS.ArrayBufferView>(file: number, view: View, start: number): View {
  for (let done = 0; done < view.byteLength;) {
    const bytes = readSync(file, view, done, view.byteLength - done, start + done);
    if (bytes === 0) throw new Error('it is cut short. Download it again');
    done += bytes;
  }
  return view;
}

function readHeader(file: number, size: number): Buffer {
  const head = fill(file, Buffer.alloc(Math.max(LENGTH_BYTES + 1, Math.min(size, 64))), 0);
  requireNoPointer(head);
  if (head.toString('latin1', LENGTH_BYTES, LENGTH_BYTES + 1) !== '{')
    throw new Error('it is no safetensors file');
  const length = Number(head.readBigUInt64LE());
  if (LENGTH_BYTES + length > size) throw cutShort(size, LENGTH_BYTES + length);
  if (length > LIMITS.jsonBytes)
    throw pastLimit('its list of tensors has', LIMITS.jsonBytes, 'bytes');
  return fill(file, Buffer.alloc(length), LENGTH_BYTES);
}

function parseHeader(header: Buffer): z.infer<typeof headerSchema> {
  try {
    return headerSchema.parse(JSON.parse(header.toString()));
  } catch (error) {
    throw new Error('its list of tensors is damaged. Download it again', { cause: error });
  }
}

/** Lists a file's tensors, which must be floats and must fill it without gaps or overlaps. */
export function listSafetensors(path: string): Safetensors {
  return withFile(path, (file) => {
    const { size } = fstatSync(file);
    const header = readHeader(file, size);
    const { [METADATA]: metadata, ...rest } = parseHeader(header);
    const entries = Object.entries(rest).toSorted(
      ([, a], [, b]) =>
        a.data_offsets[0] - b.data_offsets[0] || a.data_offsets[1] - b.data_offsets[1],
    );
    if (entries.length > LIMITS.arrays) throw pastLimit('it has', LIMITS.arrays, 'tensors');

    const first = LENGTH_BYTES + header.length;
    const tensors = new Map<string, StoredTensor>();
    let used = 0;
    for (const [
      name,
      {
        dtype,
        shape,
        data_offsets: [begin, end],
      },
    ] of entries) {
      const tensor = `the tensor ${excerpt(name)}`;
      if (!Object.hasOwn(TYPE_BYTES, dtype))
        throw new Error(`${tensor} is of the type ${excerpt(dtype)}, not F32, F16 or BF16`);
      const type = dtype as StoredTensor['type'];
      if (begin !== used || end - begin !== sizeOf(shape) * TYPE_BYTES[type])
        throw new Error(`it is damaged: the shape and the place of ${tensor} do not agree`);
      tensors.set(name, { path, name, shape, type, start: first + begin });
      used = end;
    }
    if (first + used !== size) throw cutShort(size, first + used);
    return { tensors, metadata: metadata ?? {} };
  });
}

const halves = new Uint16Array(CHUNK);

/** Fills `floats` with a tensor's values, from the one at `offset` on. */
export function readFloats(
  { path, type, start }: StoredTensor,
  floats: Float32Array,
  offset = 0,
): Float32Array {
  withFile(path, (file) => {
    for (let done = 0; done < floats.length; done += CHUNK) {
      const part = floats.subarray(done, done + CHUNK);
      const at = start + (offset + done) * TYPE_BYTES[type];
      if (type === 'F32') fill(file, part, at);
      else WIDEN[type](fill(file, halves.subarray(0, part.length), at), part);
    }
  });
  return floats;
}

/** Holds neither tensor in memory. */
export function areEqual(a: StoredTensor, b: StoredTensor): boolean {
  if (a === b) return true;
  if (String(a.shape) !== String(b.shape)) return false;
  const size = sizeOf(a.shape);
  const buffers = [new Float32Array(CHUNK), new Float32Array(CHUNK)];
  for (let done = 0; done < size; done += CHUNK) {
    const [left, right] = [a, b].map((tensor, i) =>
      bytesOf(readFloats(tensor, buffers[i].subarray(0, size - done), done)),
    );
    if (Buffer.compare(left, right) !== 0) return false;
  }
  return true;
}

/** A tensor whose values are made only when it is their turn to be written. */
export interface PendingTensor {
  shape: number[];
  values(): Float32Array;
}

/** The bytes of a file of float32 tensors. */
export function* formatSafetensors(
  tensors: Map<string, PendingTensor>,
  metadata: Record<string, string>,
): Generator<Uint8Array> {
  const entries: Record<string, unknown> = { [METADATA]: metadata };
  let used = 0;
  for (const [name, { shape }] of tensors) {
    const end = used + sizeOf(shape) * TYPE_BYTES.F32;
    entries[name] = { dtype: 'F32', shape, data_offsets: [used, end] };
    used = end;
  }
  const json = Buffer.from(JSON.stringify(entries));
  // Spaces align the tensors for programs that map the file.
  const header = Buffer.alloc(LENGTH_BYTES + roundUp(json.length, LENGTH_BYTES), ' ');
  header.writeBigUInt64LE(BigInt(header.length - LENGTH_BYTES));
  json.copy(header, LENGTH_BYTES);
  yield header;
  for (const tensor of tensors.values()) {
    const floats = tensor.values();
    for (let done = 0; done < floats.length; done += CHUNK)
      yield bytesOf(floats.subarray(done, done + CHUNK));
  }
}

// V8 posts a typed array's place in its buffer in 32 bits, so one that ends past 4 GiB arrives cut short,
// with no error. The buffer arrives whole, and so the array can be made again.

/** A message keeps the identity of its objects, so `holder` arrives as the same part of it. */
interface LongArray {
  holder: Record<string, unknown>;
  key: string;
  buffer: ArrayBufferLike;
  byteOffset: number;
  length: number;
}

export type WithLongArrays<T> = T & { longArrays: LongArray[] };

/** Adds to `message` what `restoreLongArrays` needs, for those anywhere in it. */
export function withLongArrays<T extends object>(message: T): WithLongArrays<T> {
  const longArrays: LongArray[] = [];
  const holders = new Set<object>([message]);
  for (const holder of holders as Set<LongArray['holder']>) {
    for (const key of Object.keys(holder)) {
      const part = holder[key];
      if (part instanceof Float32Array && part.byteOffset + part.byteLength >= 2 ** 32) {
        const { buffer, byteOffset, length } = part;
        longArrays.push({ holder, key, buffer, byteOffset, length });
      } else if (part && typeof part === 'object' && !ArrayBuffer.isView(part)) holders.add(part);
    }
  }
  return Object.assign(message, { longArrays });
}

export function restoreLongArrays({ longArrays }: WithLongArrays<object>): void {
  for (const { holder, key, buffer, byteOffset, length } of longArrays)
    holder[key] = new Float32Array(buffer, byteOffset, length);
}

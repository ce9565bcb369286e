/** The memory of a typed array, not a copy of it. */
export function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/** The length of contents that are in pieces. */
export function totalBytes(pieces: Uint8Array[]): number {
  return pieces.reduce((total, { length }) => total + length, 0);
}

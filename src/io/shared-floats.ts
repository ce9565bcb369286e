/** Room for a tensor that is read from a file. Threads can use it where it lies, so it is never copied. */
export function sharedFloats(length: number): Float32Array {
  return new Float32Array(new SharedArrayBuffer(length * Float32Array.BYTES_PER_ELEMENT));
}

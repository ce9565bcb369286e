import { randomBits } from '../../common/random.js';

/**
 * Random multiples of `1 / steps` from -1 to 1, the same each time. `steps` is a power of two up to 128, so
 * that bfloat16 and TF32 hold them exactly.
 */
export function exactFloats(length: number, seed: number, steps = 64): Float32Array {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = (randomBits(seed, i) % (2 * steps + 1)) / steps - 1;
  return values;
}

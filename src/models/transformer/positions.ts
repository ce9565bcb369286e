import type { Architecture } from './options.js';

const tables = new Map<string, Float32Array>();

/** Of each pair of a sine and a cosine, in radians a position. */
export function positionFrequencies(
  kind: Architecture['transformer-positions'],
  width: number,
): number[] {
  const half = width / 2;
  // Marian's last frequency is 1/10000, and Hugging Face's stop one step before that.
  const steps = kind === 'marian' ? half - 1 : half;
  return Array.from({ length: half }, (_, i) => Math.exp((-i * Math.log(1e4)) / steps));
}

/** The sinusoidal signal of at least the first `positions`: in each row sines, then cosines. */
export function positionSignal(
  kind: Architecture['transformer-positions'],
  width: number,
  positions: number,
): Float32Array {
  const key = `${kind} ${width}`;
  const known = tables.get(key);
  if (known && known.length >= positions * width) return known;

  const half = width / 2;
  const frequencies = positionFrequencies(kind, width);
  const table = new Float32Array(2 * positions * width);
  for (let position = 0; position < 2 * positions; position++) {
    for (let i = 0; i < half; i++) {
      const angle = position * frequencies[i];
      table[position * width + i] = Math.sin(angle);
      table[position * width + half + i] = Math.cos(angle);
    }
  }
  tables.set(key, table);
  return table;
}

/** Each token's place in its sentence. */
export function positionsIn(lengths: Int32Array, tokens: number): Int32Array {
  const positions = new Int32Array(tokens);
  let token = 0;
  for (const length of lengths) for (let i = 0; i < length; i++) positions[token++] = i;
  return positions;
}

export function lastPosition(positions: Int32Array): number {
  let last = 0;
  for (let i = 0; i < positions.length; i++) last = Math.max(last, positions[i]);
  return last;
}

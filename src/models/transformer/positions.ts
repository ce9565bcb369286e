const tables = new Map<number, Float32Array>();

/** The sinusoidal signal of at least the first `positions`: in each row sines, then cosines. */
export function positionSignal(width: number, positions: number): Float32Array {
  const known = tables.get(width);
  if (known && known.length >= positions * width) return known;

  const half = width / 2;
  const table = new Float32Array(2 * positions * width);
  for (let position = 0; position < 2 * positions; position++) {
    for (let i = 0; i < half; i++) {
      const angle = position * Math.exp((-i * Math.log(1e4)) / (half - 1));
      table[position * width + i] = Math.sin(angle);
      table[position * width + half + i] = Math.cos(angle);
    }
  }
  tables.set(width, table);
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

// The two kinds of 16-bit float. Each has so few values that they are looked up.
type Widen = (halves: Uint16Array, floats: Float32Array) => void;

function float16(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 0x400;
  if (exponent === 0x1f) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

function byTable(makeTable: (patterns: Uint32Array) => Float32Array): Widen {
  let table: Float32Array | undefined;
  return (halves, floats) => {
    const values = (table ??= makeTable(new Uint32Array(2 ** 16).map((_, bits) => bits)));
    for (let i = 0; i < halves.length; i++) floats[i] = values[halves[i]];
  };
}

/** Writes the value of each of `halves` to the start of `floats`. */
export const widenFloat16 = byTable((patterns) => Float32Array.from(patterns, float16));

/** A bfloat16 is the upper half of a float32. */
export const widenBfloat16 = byTable(
  (patterns) => new Float32Array(patterns.map((bits) => bits << 16).buffer),
);

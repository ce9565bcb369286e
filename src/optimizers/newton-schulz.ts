// The plain definition of Muon's iteration. native/newton-schulz.h has the same constants.

const ITERATIONS = 5;
const [LINEAR, CUBIC, QUINTIC] = [3.4445, -4.775, 2.0315];
const NORM_EPSILON = 1e-7;

function transposed(x: Float64Array, rows: number, columns: number): Float64Array {
  return x.map((_, i) => x[(i % rows) * columns + Math.floor(i / rows)]);
}

/** Of two matrices, of which `a` has so many rows. */
function product(a: Float64Array, b: Float64Array, rows: number): Float64Array {
  const depth = a.length / rows;
  const columns = b.length / depth;
  const c = new Float64Array(rows * columns);
  for (let i = 0; i < rows; i++) {
    for (let k = 0; k < depth; k++) {
      const left = a[i * depth + k];
      for (let j = 0; j < columns; j++) c[i * columns + j] += left * b[k * columns + j];
    }
  }
  return c;
}

/** The matrix with the same singular vectors, and with singular values of about 0.7 to 1.2 but for the least. */
export function orthogonalized(matrix: Float64Array, rows: number, columns: number): Float64Array {
  if (rows > columns) {
    const wide = orthogonalized(transposed(matrix, rows, columns), columns, rows);
    return transposed(wide, columns, rows);
  }
  const norm = Math.sqrt(matrix.reduce((total, value) => total + value * value, 0));
  let x = matrix.map((value) => value / (norm + NORM_EPSILON));
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const gram = product(x, transposed(x, rows, columns), rows);
    const factor = product(gram, gram, rows).map((square, i) => CUBIC * gram[i] + QUINTIC * square);
    const change = product(factor, x, rows);
    x = x.map((value, i) => LINEAR * value + change[i]);
  }
  return x;
}

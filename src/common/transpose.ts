/** So many rows are taken at a time, so that both matrices stay in the cache. */
const BAND = 16;

/** Fills `result` with the transpose of `matrix`, which has so many rows. */
export function transpose<T extends Record<number, number>>(
  matrix: ArrayLike<number>,
  rows: number,
  result: T,
): T {
  const columns = matrix.length / rows;
  for (let first = 0; first < rows; first += BAND) {
    const last = Math.min(rows, first + BAND);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < last; row++)
        result[column * rows + row] = matrix[row * columns + column];
    }
  }
  return result;
}

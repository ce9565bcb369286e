import type { PreparedKernels } from './kernels.js';
import { PRODUCT_UNITS, type ProductUnit } from './units.js';

/** A matrix in the layout of the kernels of one build. It is plain data, so threads can share it. */
export interface MatrixData {
  cells: Float32Array;
  inputs: number;
  outputs: number;
  unit: number;
}

const FLOAT32 = PRODUCT_UNITS.indexOf('float32');

/** Gives memory of so many floats. */
type Allocate = (length: number) => Float32Array;

/** With `transposed`, the shape is [outputs, inputs]. */
export function prepareMatrix(
  addon: PreparedKernels,
  { data, shape }: { data: Float32Array; shape: number[] },
  { transposed, unit: name }: { transposed: boolean; unit: ProductUnit },
  allocate: Allocate,
): MatrixData {
  const [inputs, outputs] = transposed ? shape.toReversed() : shape;
  const unit = PRODUCT_UNITS.indexOf(name);
  const cells = allocate(addon.preparedSize(inputs, outputs, unit));
  addon.prepareMatrix(cells, inputs, outputs, unit, data, transposed);
  return { cells, inputs, outputs, unit };
}

/** Of a table that is prepared in parts. It is a whole number of panels. */
const ROWS_AT_ONCE = 1024;

/**
 * The same for a float32 output layer of shape [outputs, inputs], which is often a third of a model. `release` is
 * given each part as soon as it is copied, so the table is never held twice.
 */
export function prepareTable(
  addon: PreparedKernels,
  { data, shape: [outputs, inputs] }: { data: Float32Array; shape: number[] },
  allocate: Allocate,
  release: (part: Float32Array) => void,
): MatrixData {
  const cells = allocate(addon.preparedSize(inputs, outputs, FLOAT32));
  for (let first = 0; first < outputs; first += ROWS_AT_ONCE) {
    const rows = Math.min(ROWS_AT_ONCE, outputs - first);
    const begin = first * inputs;
    const part = data.subarray(begin, begin + rows * inputs);
    const to = cells.subarray(begin, begin + addon.preparedSize(inputs, rows, FLOAT32));
    addon.prepareMatrix(to, inputs, rows, FLOAT32, part, true);
    release(part);
  }
  return { cells, inputs, outputs, unit: FLOAT32 };
}

/** The products with one prepared matrix. A row's result never depends on the other rows. */
// prettier-ignore
export class PreparedMatrix {
  constructor(
    private readonly addon: PreparedKernels,
    readonly data: MatrixData,
  ) {}

  /** `activation` is an index of ACTIVATIONS. */
  linear(x: Float32Array, bias: Float32Array | undefined, y: Float32Array, activation = 0): void {
    const { cells, inputs, outputs, unit } = this.data;
    this.addon.preparedLinear(cells, inputs, outputs, unit, x, bias, y, activation);
  }

  bestWords(x: Float32Array, bias: Float32Array | undefined, logProbabilities: Float32Array,
    words: Int32Array, k: number): void {
    const { cells, inputs, outputs, unit } = this.data;
    this.addon.preparedBestWords(cells, inputs, outputs, unit, x, bias, logProbabilities, words, k);
  }

  costs(x: Float32Array, bias: Float32Array | undefined, labels: Int32Array, costs: Float32Array): void {
    const { cells, inputs, outputs, unit } = this.data;
    this.addon.preparedCosts(cells, inputs, outputs, unit, x, bias, labels, costs);
  }

  /** Whether it has the weights as they were, and so can serve as tied embeddings. */
  get isExact(): boolean {
    return this.data.unit === FLOAT32;
  }

  /** Of an exact matrix: a small table with a row for each of these outputs, and the ids in it. A negative id stays. */
  lookUp(outputs: Int32Array): { table: Float32Array; ids: Int32Array } {
    const { cells, inputs } = this.data;
    // native/prepared-matrix.h has the layout. The smallest matrix is one line of one panel.
    const panel = this.addon.preparedSize(1, 1, FLOAT32);
    const table = new Float32Array(outputs.length * inputs);
    const ids = outputs.map((output, row) => {
      if (output < 0) return output;
      if (output >= this.data.outputs) throw new Error(`The embeddings have no word ${output}`);
      const column = output % panel;
      const first = (output - column) * inputs + column;
      for (let i = 0; i < inputs; i++) table[row * inputs + i] = cells[first + i * panel];
      return row;
    });
    return { table, ids };
  }

  /** A copy that has only these outputs. */
  pick(columns: Int32Array, allocate: Allocate): PreparedMatrix {
    const { cells, inputs, outputs, unit } = this.data;
    const picked = allocate(this.addon.preparedSize(inputs, columns.length, unit));
    this.addon.pickOutputs(cells, inputs, outputs, unit, columns, picked);
    return new PreparedMatrix(this.addon, { cells: picked, inputs, outputs: columns.length, unit });
  }
}

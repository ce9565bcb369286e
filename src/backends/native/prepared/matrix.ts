import type { PreparedKernels } from './kernels.js';
import { PRODUCT_UNITS, type ProductUnit } from './units.js';

/** A matrix in the layout of the kernels of one build. It is plain data, so threads can share it. */
export interface MatrixData {
  cells: Float32Array;
  inputs: number;
  outputs: number;
  unit: number;
}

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

  /** A copy that has only these outputs. */
  pick(columns: Int32Array, allocate: Allocate): PreparedMatrix {
    const { cells, inputs, outputs, unit } = this.data;
    const picked = allocate(this.addon.preparedSize(inputs, columns.length, unit));
    this.addon.pickOutputs(cells, inputs, outputs, unit, columns, picked);
    return new PreparedMatrix(this.addon, { cells: picked, inputs, outputs: columns.length, unit });
  }
}

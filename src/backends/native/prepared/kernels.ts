type Floats = Float32Array;
type Optional = Floats | undefined;

/** native/prepared-kernels.h says what each computes. */
// prettier-ignore
export interface PreparedKernels {
  hasProductUnit(unit: number): boolean;
  preparedSize(inputs: number, outputs: number, unit: number): number;
  prepareMatrix(matrix: Floats, inputs: number, outputs: number, unit: number, w: Floats,
    transposed: boolean): void;
  pickOutputs(matrix: Floats, inputs: number, outputs: number, unit: number, columns: Int32Array,
    picked: Floats): void;
  preparedLinear(matrix: Floats, inputs: number, outputs: number, unit: number, x: Floats,
    bias: Optional, y: Floats, activation: number): void;
  preparedBestWords(matrix: Floats, inputs: number, outputs: number, unit: number, x: Floats,
    bias: Optional, logProbabilities: Floats, words: Int32Array, k: number): void;
  preparedCosts(matrix: Floats, inputs: number, outputs: number, unit: number, x: Floats,
    bias: Optional, labels: Int32Array, costs: Floats): void;
  stepAttention(q: Floats, k: Floats, v: Floats, y: Floats, spans: Int32Array,
    keyRows: Int32Array | undefined, width: number, heads: number): void;
}

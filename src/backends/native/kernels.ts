/** Values in the memory of whatever computes on them: a Float32Array, or a GpuArray. */
export interface Floats {
  readonly length: number;
  subarray(begin: number, end?: number): Floats;
  fill(value: number): Floats;
  set(values: ArrayLike<number>, offset?: number): void;
}

type Ints = Int32Array;
type Optional = Floats | undefined;

/** What the kernel of every update rule begins with. */
export type StepArguments = [
  weights: Floats,
  gradient: Floats,
  average: Optional,
  snapshot: Floats,
  gradientScale: number,
  rate: number,
  smoothing: number,
  lookahead: number,
];

/** The compiled kernels, for a CPU or a GPU. native/kernels.h says what each computes. */
// prettier-ignore
export interface Kernels {
  matMul(a: Floats, b: Floats, c: Floats, m: number, n: number, k: number, transposeA: boolean,
    transposeB: boolean): void;
  linear(x: Floats, w: Floats, bias: Optional, y: Floats, preActivation: Optional, inputs: number,
    transposed: boolean, activation: number, dropout: number, seed: number): void;
  linearBackward(dy: Floats, x: Floats, w: Floats, y: Floats, preActivation: Optional, dx: Floats,
    dw: Floats, dBias: Optional, inputs: number, transposed: boolean, activation: number,
    dropout: number, seed: number, addsToDx: boolean): void;
  firstHeadWeights(q: Floats, k: Floats, weights: Floats, spans: Ints, width: number,
    heads: number): void;
  firstHeadWeightsBackward(dWeights: Floats, q: Floats, k: Floats, weights: Floats, dq: Floats,
    dk: Floats, spans: Ints, width: number, heads: number): void;
  pickedLogLoss(x: Floats, indices: Ints, weights: Float32Array, loss: Floats, epsilon: number): void;
  pickedLogLossBackward(dy: number, x: Floats, indices: Ints, weights: Float32Array, dx: Floats,
    epsilon: number): void;
  gatedScan(x: Floats, gates: Floats, initial: Optional, y: Floats, lengths: Ints,
    width: number): void;
  gatedScanBackward(dy: Floats, x: Floats, gates: Floats, initial: Optional, y: Floats, dx: Floats,
    dGates: Floats, dInitial: Optional, lengths: Ints, width: number): void;
  keepPositive(x: Floats, signs: Floats, y: Floats): void;
  addNorm(x: Floats, residual: Optional, scale: Optional, bias: Optional, y: Floats,
    normalized: Optional, inverses: Optional, width: number, centered: boolean, epsilon: number,
    dropout: number, seed: number): void;
  addNormBackward(dy: Floats, scale: Optional, normalized: Optional, inverses: Optional, dx: Floats,
    dResidual: Optional, dScale: Optional, dBias: Optional, width: number, centered: boolean,
    dropout: number, seed: number): void;
  embed(table: Floats, ids: Ints, signal: Float32Array, positions: Ints, y: Floats, width: number,
    scale: number): void;
  embedBackward(dy: Floats, ids: Ints, dTable: Floats, width: number, scale: number): void;
  outputLoss(x: Floats, w: Floats, bias: Optional, labels: Ints, labelWeights: Float32Array | undefined,
    costs: Floats, dx: Optional, dw: Optional, dBias: Optional, width: number,
    smoothing: number, divergence: number): void;
  weightedSum(x: Floats, weights: Float32Array | undefined, total: Floats): void;
  bestWords(x: Floats, w: Floats, bias: Optional, logProbabilities: Floats, words: Ints,
    width: number, k: number): void;
  logSumExp(x: Floats, y: Floats, width: number): void;
  topK(x: Floats, values: Floats, indices: Ints, width: number, k: number): void;
  combine(a: Floats, aScale: number, b: Optional, bScale: number, y: Floats): void;
  copyRows(x: Floats, rows: Ints | undefined, y: Floats, xWidth: number, yWidth: number,
    offset: number): void;

  copy(to: Floats, from: Floats): void;
  addAndClear(accumulator: Floats, gradient: Floats): void;
  sumOfSquares(x: Floats): number;
  sgdStep(...common: StepArguments): void;
  adagradStep(...args: [...StepArguments, squares: Floats, epsilon: number]): void;
  adamStep(...args: [...StepArguments, momentum: Floats, squares: Optional, beta1: number,
    beta2: number, epsilon: number, weightDecay: number, correction1: number, correction2: number,
    seed: number]): void;
  momentumStep(...args: [...StepArguments, momentum: Floats, beta: number, isNesterov: boolean]): void;
  rmspropStep(...args: [...StepArguments, momentum: Floats, squares: Floats, mean: Optional,
    rho: number, beta: number, epsilon: number, floor: number]): void;
  adamaxStep(...args: [...StepArguments, momentum: Floats, peaks: Floats, beta1: number,
    beta2: number, epsilon: number, scale: number]): void;
  adadeltaStep(...args: [...StepArguments, squares: Floats, stepSquares: Floats, rho: number,
    epsilon: number]): void;
  muonStep(...args: [...StepArguments, momentum: Floats, rows: number, columns: number, beta: number,
    scale: number, weightDecay: number]): void;
}

// prettier-ignore
export interface CpuKernels extends Kernels {
  largestMagnitude(x: Floats): number;
  roundToLevels(from: Floats, to: Floats, scale: number, levels: number): void;
  sampleWords(logits: Floats, seeds: Ints, banned: Ints, scores: Floats, words: Ints, width: number,
    k: number, method: number, bound: number, temperature: number): void;
  attention(q: Floats, k: Floats, v: Floats, y: Floats, weights: Optional, spans: Ints,
    width: number, heads: number, causal: boolean, dropout: number, seed: number): void;
  attentionBackward(dy: Floats, q: Floats, k: Floats, v: Floats, weights: Optional, dq: Floats,
    dk: Floats, dv: Floats, spans: Ints, width: number, heads: number, dropout: number,
    seed: number): void;
}

import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

type Floats = Float32Array;
type Ints = Int32Array;
type Optional = Float32Array | undefined;

/** The compiled kernels. native/kernels.h says what each computes. */
// prettier-ignore
export interface Addon {
  /** The builds that this CPU can run, fastest first. */
  readonly instructionSets: string[];
  floatsToCacheLine(array: Floats): number;
  preferLargePages(array: Floats): void;
  /** Memory for several processes: a descriptor for a child to inherit, and a view of so many floats. */
  createSharedFile(): number;
  mapSharedFile(descriptor: number, length: number): Floats;
  getAffinity(mask: Ints): void;
  setAffinity(cores: Ints): void;

  matMul(a: Floats, b: Floats, c: Floats, m: number, n: number, k: number, transposeA: boolean,
    transposeB: boolean): void;
  linear(x: Floats, w: Floats, bias: Optional, y: Floats, preActivation: Optional, inputs: number,
    transposed: boolean, activation: number, dropout: number, seed: number): void;
  linearBackward(dy: Floats, x: Floats, w: Floats, y: Floats, preActivation: Optional, dx: Floats,
    dw: Floats, dBias: Optional, inputs: number, transposed: boolean, activation: number,
    dropout: number, seed: number): void;
  attention(q: Floats, k: Floats, v: Floats, y: Floats, weights: Optional, spans: Ints,
    width: number, heads: number, causal: boolean, dropout: number, seed: number): void;
  attentionBackward(dy: Floats, q: Floats, k: Floats, v: Floats, weights: Optional, dq: Floats,
    dk: Floats, dv: Floats, spans: Ints, width: number, heads: number, dropout: number,
    seed: number): void;
  firstHeadWeights(q: Floats, k: Floats, weights: Floats, spans: Ints, width: number,
    heads: number): void;
  firstHeadWeightsBackward(dWeights: Floats, q: Floats, k: Floats, weights: Floats, dq: Floats,
    dk: Floats, spans: Ints, width: number, heads: number): void;
  gatedScan(x: Floats, gates: Floats, initial: Optional, y: Floats, lengths: Ints,
    width: number): void;
  gatedScanBackward(dy: Floats, x: Floats, gates: Floats, initial: Optional, y: Floats, dx: Floats,
    dGates: Floats, dInitial: Optional, lengths: Ints, width: number): void;
  keepPositive(x: Floats, signs: Floats, y: Floats): void;
  addNorm(x: Floats, residual: Optional, scale: Optional, bias: Optional, y: Floats,
    normalized: Optional, width: number, centered: boolean, dropout: number, seed: number): void;
  addNormBackward(dy: Floats, scale: Optional, normalized: Optional, dx: Floats,
    dResidual: Optional, dScale: Optional, dBias: Optional, width: number, centered: boolean,
    dropout: number, seed: number): void;
  embed(table: Floats, ids: Ints, signal: Floats, positions: Ints, y: Floats, width: number,
    scale: number): void;
  embedBackward(dy: Floats, ids: Ints, dTable: Floats, width: number, scale: number): void;
  outputLoss(x: Floats, w: Floats, bias: Optional, labels: Ints, labelWeights: Optional,
    costs: Floats, dx: Optional, dw: Optional, dBias: Optional, width: number,
    smoothing: number): void;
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
  applyStep(rule: number, weights: Floats, gradient: Floats, momentum: Optional, squares: Optional,
    average: Optional, snapshot: Floats, gradientScale: number, rate: number, beta1: number,
    beta2: number, epsilon: number, weightDecay: number, correction1: number, correction2: number,
    smoothing: number, lookahead: number): void;
}

function pathOf(instructionSet: string): string {
  return fileURLToPath(new URL(`../../../build/${instructionSet}.node`, import.meta.url));
}

export function loadAddon(instructionSet: string): Addon {
  return createRequire(import.meta.url)(pathOf(instructionSet)) as Addon;
}

function chooseInstructionSet(): string | undefined {
  const wanted = process.env.GRAPHGROUP_INSTRUCTION_SET;
  if (wanted === 'none' || !existsSync(pathOf('portable'))) return undefined;
  const usable = loadAddon('portable').instructionSets;
  if (wanted && !usable.includes(wanted)) {
    throw new Error(`GRAPHGROUP_INSTRUCTION_SET is ${wanted}; this CPU runs ${usable.join(', ')}`);
  }
  return wanted || usable[0];
}

let chosen: { instructionSet?: string; addon?: Addon } | undefined;

/** The fastest build for this CPU. Both fields are missing where the kernels were not compiled. */
export function nativeKernels(): { instructionSet?: string; addon?: Addon } {
  if (!chosen) {
    const instructionSet = chooseInstructionSet();
    chosen = instructionSet ? { instructionSet, addon: loadAddon(instructionSet) } : {};
  }
  return chosen;
}

/** Floats in a cache line of 64 bytes. */
export const CACHE_LINE = 16;

/** Zeros that begin on a cache line, where the addon is there to tell. */
export function alignedFloats(
  length: number,
  Memory: ArrayBufferConstructor | SharedArrayBufferConstructor = ArrayBuffer,
): Float32Array {
  const whole = new Float32Array(new Memory((length + CACHE_LINE) * 4));
  const { addon } = nativeKernels();
  addon?.preferLargePages(whole);
  const start = addon?.floatsToCacheLine(whole) ?? 0;
  return whole.subarray(start, start + length);
}

import type { Floats } from '../kernels.js';

// Each in the order of its enum in native/layer-kernels.h.
// prettier-ignore
export const UNARY = ['relu', 'step', 'clip', 'negate', 'abs', 'floor', 'square', 'sqrt', 'rsqrt',
  'exp', 'log', 'log1p', 'sigmoid', 'tanh', 'leakyRelu', 'elu', 'eluSlope', 'softplus'] as const;
// prettier-ignore
export const BINARY = ['add', 'subtract', 'multiply', 'divide', 'maximum', 'minimum', 'equal',
  'notEqual', 'greater', 'greaterEqual'] as const;
export const REDUCTIONS = ['sum', 'mean', 'max', 'min'] as const;

export type Unary = (typeof UNARY)[number];
export type Binary = (typeof BINARY)[number];
export type Reduction = (typeof REDUCTIONS)[number];

type Ints = Int32Array;
type Optional = Floats | undefined;

/** The kernels that only the CPU has. native/layer-kernels.h and recurrent-kernels.h say what each computes. */
// prettier-ignore
export interface LayerKernels {
  mapUnary(op: number, x: Floats, y: Floats, low: number, high: number): void;
  mapBinary(op: number, a: Floats, b: Floats, y: Floats, sizes: Ints, aSteps: Ints,
    bSteps: Ints): void;
  choose(condition: Floats, a: Floats, b: Floats, y: Floats): void;
  copyStrided(x: Floats, y: Floats, sizes: Ints, steps: Ints): void;
  reduceAxis(op: number, x: Floats, y: Floats, count: number, inner: number): void;
  runCell(x: Floats, rows: Ints, w: Floats, h: Floats, c: Floats | undefined,
    dropoutMask: Floats | undefined, y: Floats, saved: Floats | undefined, cell: Ints): void;
  runCellBackward(dy: Floats, rows: Ints, w: Floats, h: Floats, dropoutMask: Floats | undefined,
    y: Floats, saved: Floats, dx: Floats, dw: Floats, dh: Floats, dc: Floats | undefined,
    cell: Ints): void;
  softmaxRows(x: Floats, y: Floats, width: number): void;
  softmaxRowsBackward(dy: Floats, y: Floats, dx: Floats, width: number): void;
  crossEntropyRows(x: Floats, targets: Floats, losses: Floats, slopes: Optional, width: number,
    margin: number): void;
  argMax(x: Floats, places: Ints, count: number, inner: number): void;
  copyBlock(x: Floats, y: Floats, sizes: Ints, xSteps: Ints, ySteps: Ints): void;
  dropOut(x: Floats, y: Floats, rate: number, seed: number): void;
  convolve(x: Floats, filter: Floats, bias: Optional, y: Floats, window: Ints,
    rectifies: boolean): void;
  convolveBackward(dy: Floats, x: Optional, filter: Optional, rectified: Optional, dx: Optional,
    dFilter: Optional, dBias: Optional, window: Ints): void;
  convolveDepthwise(x: Floats, filter: Floats, y: Floats, window: Ints): void;
  convolveDepthwiseBackwardInput(dx: Floats, filter: Floats, dy: Floats, window: Ints): void;
  convolveDepthwiseBackwardFilter(x: Floats, dFilter: Floats, dy: Floats, window: Ints): void;
  columnMoments(x: Floats, moments: Floats): void;
  normalizeColumns(x: Floats, moments: Floats, scale: Optional, offset: Optional, y: Floats,
    epsilon: number): void;
  normalizeColumnsBackward(dy: Floats, x: Floats, moments: Floats, scale: Optional, dx: Floats,
    dScale: Optional, dOffset: Optional, epsilon: number): void;
  pool(x: Floats, y: Floats, window: Ints, isMax: boolean): void;
  poolBackward(dy: Floats, x: Floats, dx: Floats, window: Ints, isMax: boolean): void;
}

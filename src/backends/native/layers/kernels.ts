import type { Floats } from '../kernels.js';

// Each in the order of its enum in native/layer-kernels.h.
// prettier-ignore
export const UNARY = ['relu', 'step', 'clip', 'negate', 'abs', 'floor', 'square', 'sqrt', 'rsqrt',
  'exp', 'log', 'log1p', 'sigmoid', 'tanh'] as const;
// prettier-ignore
export const BINARY = ['add', 'subtract', 'multiply', 'divide', 'maximum', 'minimum', 'equal',
  'notEqual', 'greater', 'greaterEqual'] as const;
export const REDUCTIONS = ['sum', 'mean', 'max', 'min'] as const;

export type Unary = (typeof UNARY)[number];
export type Binary = (typeof BINARY)[number];
export type Reduction = (typeof REDUCTIONS)[number];

type Ints = Int32Array;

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
  convolve(x: Floats, filter: Floats, y: Floats, window: Ints): void;
  convolveBackwardInput(dx: Floats, filter: Floats, dy: Floats, window: Ints): void;
  convolveBackwardFilter(x: Floats, dFilter: Floats, dy: Floats, window: Ints): void;
  pool(x: Floats, y: Floats, window: Ints, isMax: boolean): void;
  poolBackward(dy: Floats, x: Floats, dx: Floats, window: Ints, isMax: boolean): void;
}

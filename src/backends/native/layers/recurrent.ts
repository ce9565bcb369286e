// Connects the fused ops of recurrent layers and embeddings to the CPU's addon.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { pickRows } from '../../ops/pick-rows.js';
import { CELL_ACTIVATIONS, CELL_KINDS, type CellAttrs, runCell } from '../../ops/run-cell.js';
import type { HostBackend } from '../host-backend.js';
import { implement, type KernelTable } from '../implement.js';

export const recurrentKernels: KernelTable = new Map();

/** As `Cell` in native/recurrent-kernels.h. */
function packCell({ kind, activation, gateActivation }: CellAttrs, w: TensorInfo): Int32Array {
  return Int32Array.of(
    CELL_KINDS.indexOf(kind),
    CELL_ACTIVATIONS.indexOf(activation),
    CELL_ACTIVATIONS.indexOf(gateActivation),
    w.shape[0],
  );
}

// prettier-ignore
implement(runCell, {
  forward(b: HostBackend, { x, w, h, c }, attrs, taped) {
    const { rows, dropoutMask } = attrs;
    const [units, width] = w.shape;
    const y = b.allocate([rows.length + (c ? c.shape[0] : 0), units]);
    const saved = taped ? b.reserve(y, rows.length * (width + (c ? units : 0))) : undefined;
    b.addon.runCell(b.floats(x), rows, b.floats(w), b.floats(h), b.floats(c), dropoutMask,
      b.floats(y), saved, packCell(attrs, w));
    return y;
  },
  backward(b, { x, w, h, c }, { y, dy }, attrs) {
    const d = { x: b.allocateLike(x), w: b.gradientOf(w), h: b.allocateLike(h), c: c && b.allocateLike(c) };
    b.addon.runCellBackward(b.floats(dy), attrs.rows, b.floats(w), b.floats(h), attrs.dropoutMask,
      b.floats(y), b.reserved(y)[0], b.floats(d.x), b.floats(d.w), b.floats(d.h), b.floats(d.c),
      packCell(attrs, w));
    return d;
  },
}, recurrentKernels);

// prettier-ignore
implement(pickRows, {
  forward(b, { x }, { rows }) {
    const width = x.shape[1]!;
    const y = b.allocate([rows.length, width]);
    b.addon.copyRows(b.floats(x), rows, b.floats(y), width, width, 0);
    return y;
  },
  backward(b, { x }, { dy }, { rows }) {
    const d = { x: b.gradientOf(x) };
    b.addon.embedBackward(b.floats(dy), rows, b.floats(d.x), x.shape[1]!, 1);
    return d;
  },
}, recurrentKernels);

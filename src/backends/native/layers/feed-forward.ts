// Connects the fused ops of dense, convolutional, dropout and batch normalisation layers to the addon.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { normalizeBatch } from '../../ops/batch-norm.js';
import { CONVOLVE, CONVOLVE_GRAD, WEIGHT_GRADIENTS } from '../../ops/convolve.js';
import type { ConvolveAttrs, ConvolveGradAttrs } from '../../ops/convolve.js';
import { type Dropout, dropOut } from '../../ops/dropout.js';
import type { HostBackend } from '../host-backend.js';
import { implement, type KernelTable } from '../implement.js';

export const feedForwardKernels: KernelTable = new Map();

function addKernel<Attrs>(
  kernelName: string,
  kernel: (
    backend: HostBackend,
    inputs: Record<string, TensorInfo>,
    attrs: Attrs,
  ) => TensorInfo | TensorInfo[],
): void {
  feedForwardKernels.set(kernelName, ({ backend, inputs, attrs }) => {
    (backend as HostBackend).tape?.miss();
    return kernel(backend as HostBackend, inputs as Record<string, TensorInfo>, attrs as Attrs);
  });
}

addKernel<ConvolveAttrs>(CONVOLVE, (b, { x, filter, bias }, { window, outShape, rectifies }) => {
  const y = b.allocate(outShape);
  b.addon.convolve(b.floats(x), b.floats(filter), b.floats(bias), b.floats(y), window, rectifies);
  return y;
});

addKernel(WEIGHT_GRADIENTS, (b, weights) =>
  Object.values(weights).map((weight) => b.gradientOf(weight)),
);

// prettier-ignore
addKernel<ConvolveGradAttrs>(CONVOLVE_GRAD, (b, { dy, x, filter, y, dFilter, dBias }, attrs) => {
  const dx = attrs.needsInput ? b.allocate(x.shape) : undefined;
  b.addon.convolveBackward(b.floats(dy), b.floats(x), b.floats(filter),
    attrs.rectifies ? b.floats(y) : undefined, b.floats(dx), b.floats(dFilter), b.floats(dBias),
    attrs.window);
  return dx ? [dx] : [];
});

function dropped(b: HostBackend, x: TensorInfo, { rate, seed }: Dropout): TensorInfo {
  const y = b.allocate(x.shape);
  b.addon.dropOut(b.floats(x), b.floats(y), rate, seed);
  return y;
}

// prettier-ignore
implement(dropOut, {
  forward: (b: HostBackend, { x }, dropout) => dropped(b, x, dropout),
  backward: (b, _inputs, { dy }, dropout) => ({ x: dropped(b, dy, dropout) }),
}, feedForwardKernels);

// prettier-ignore
implement(normalizeBatch, {
  forward(b: HostBackend, { x, scale, offset }, { epsilon, moments }) {
    const y = b.allocate(x.shape);
    b.addon.columnMoments(b.floats(x), moments);
    b.addon.normalizeColumns(b.floats(x), moments, b.floats(scale), b.floats(offset), b.floats(y), epsilon);
    return y;
  },
  backward(b, { x, scale, offset }, { dy }, { epsilon, moments }) {
    const d = {
      x: b.allocate(x.shape),
      scale: scale && b.gradientOf(scale),
      offset: offset && b.gradientOf(offset),
    };
    b.addon.normalizeColumnsBackward(b.floats(dy), b.floats(x), moments, b.floats(scale), b.floats(d.x),
      b.floats(d.scale), b.floats(d.offset), epsilon);
    return d;
  },
}, feedForwardKernels);

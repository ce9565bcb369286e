// Connects the fused ops of dense, convolutional, dropout and batch normalisation layers, and of their loss, to the addon.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { normalizeBatch } from '../../ops/batch-norm.js';
import { CONVOLVE, CONVOLVE_GRAD, WEIGHT_GRADIENTS } from '../../ops/convolve.js';
import type { ConvolveAttrs, ConvolveGradAttrs } from '../../ops/convolve.js';
import { crossEntropy, PROBABILITY_MARGIN, softmax } from '../../ops/cross-entropy.js';
import { type Dropout, dropOut } from '../../ops/dropout.js';
import type { HostBackend } from '../host-backend.js';
import { implement, type KernelTable } from '../implement.js';
import { consume, mapBinary } from './elementwise.js';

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

// prettier-ignore
implement(softmax, {
  forward(b: HostBackend, { x }) {
    const y = b.allocate(x.shape);
    b.addon.softmaxRows(b.floats(x), b.floats(y), x.shape.at(-1)!);
    return y;
  },
  backward(b, { x }, { y, dy }) {
    const d = { x: b.allocate(x.shape) };
    b.addon.softmaxRowsBackward(b.floats(dy), b.floats(y), b.floats(d.x), x.shape.at(-1)!);
    return d;
  },
}, feedForwardKernels);

// prettier-ignore
implement(crossEntropy, {
  forward(b: HostBackend, { x }, { targets }, taped) {
    const y = b.allocate(x.shape.slice(0, -1));
    const slopes = taped ? b.reserve(y, sizeOf(x.shape)) : undefined;
    b.addon.crossEntropyRows(b.floats(x), b.floats(targets), b.floats(y), slopes, x.shape.at(-1)!,
      PROBABILITY_MARGIN);
    return y;
  },
  backward(b, { x }, { y, dy }) {
    const slopes = b.allocate(x.shape);
    b.floats(slopes).set(b.reserved(y)[0] as Float32Array);
    const factors = { dataId: dy.dataId, dtype: dy.dtype, shape: [...dy.shape, 1] };
    return { x: consume(b, slopes, () => mapBinary(b, 'multiply', slopes, factors)) };
  },
}, feedForwardKernels);

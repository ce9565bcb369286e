// Stock kernels that make each element of their result from one element of each operand.
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { HostBackend } from '../host-backend.js';
import { allFloat, type HostKernel } from '../stock-kernels.js';
import { BINARY, type Binary, UNARY, type Unary } from './kernels.js';
import { mergeAxes, stepsOf } from './strides.js';

export function mapUnary(
  backend: HostBackend,
  op: Unary,
  x: TensorInfo,
  low = 0,
  high = 0,
): TensorInfo {
  const y = backend.allocate(x.shape);
  backend.addon.mapUnary(UNARY.indexOf(op), backend.floats(x), backend.floats(y), low, high);
  return y;
}

export function mapBinary(
  backend: HostBackend,
  op: Binary,
  a: TensorInfo,
  b: TensorInfo,
): TensorInfo {
  const shape = tf.backend_util.assertAndGetBroadcastShape(a.shape, b.shape);
  const [sizes, aSteps, bSteps] = mergeAxes(
    shape,
    stepsOf(a.shape, shape.length),
    stepsOf(b.shape, shape.length),
  );
  const y = backend.allocate(shape);
  const left = backend.floats(a);
  const right = backend.floats(b);
  backend.addon.mapBinary(
    BINARY.indexOf(op),
    left,
    right,
    backend.floats(y),
    sizes,
    aSteps,
    bSteps,
  );
  return y;
}

/** What `use` makes of a tensor that is needed for nothing else. */
export function consume(
  backend: HostBackend,
  tensor: TensorInfo,
  use: (tensor: TensorInfo) => TensorInfo,
): TensorInfo {
  try {
    return use(tensor);
  } finally {
    backend.disposeIntermediateTensorInfo(tensor);
  }
}

function toFloats(backend: HostBackend, x: TensorInfo): TensorInfo {
  const y = backend.allocate(x.shape);
  backend.floats(y).set(backend.readSync(x.dataId) as tf.TypedArray);
  return y;
}

/** One more reference to x, or a copy of it. */
export function asFloats(backend: HostBackend, x: TensorInfo): TensorInfo {
  return x.dtype === 'float32' ? backend.share(x) : toFloats(backend, x);
}

/** So are the numbers of classes, which the accuracy compares. */
function isExactAsFloats(backend: HostBackend, x: TensorInfo): boolean {
  if (x.dtype !== 'int32' || sizeOf(x.shape) === 0) return allFloat(x);
  return backend.ints(x).every((value) => Math.fround(value) === value);
}

/** Takes over a tensor of ones and zeros. */
function toBooleans(backend: HostBackend, flags: TensorInfo): TensorInfo {
  const values = new Uint8Array(backend.floats(flags) as Float32Array);
  return consume(backend, flags, () => backend.makeTensorInfo(flags.shape, 'bool', values));
}

export function unary<Attrs>(
  op: Unary,
  boundsOf?: (attrs: Attrs) => [low: number, high?: number],
): HostKernel {
  return (backend, { x }, attrs) =>
    allFloat(x) ? mapUnary(backend, op, x, ...(boundsOf?.(attrs) ?? [])) : undefined;
}

export function binary(op: Binary): HostKernel {
  return (backend, { a, b }) => (allFloat(a, b) ? mapBinary(backend, op, a, b) : undefined);
}

export function comparison(op: Binary, { swapped = false } = {}): HostKernel {
  return (backend, { a, b }) => {
    if (!isExactAsFloats(backend, a) || !isExactAsFloats(backend, b)) return undefined;
    const flags = consume(backend, asFloats(backend, swapped ? b : a), (left) =>
      consume(backend, asFloats(backend, swapped ? a : b), (right) =>
        mapBinary(backend, op, left, right),
      ),
    );
    return toBooleans(backend, flags);
  };
}

export const eluGradient: HostKernel = (backend, { dy, y }) => {
  if (!allFloat(dy, y)) return undefined;
  return consume(backend, mapUnary(backend, 'eluSlope', y), (slope) =>
    mapBinary(backend, 'multiply', dy, slope),
  );
};

export const logicalAnd: HostKernel = (backend, { a, b }) => {
  if (sizeOf(a.shape) === 0 || sizeOf(b.shape) === 0) return undefined;
  const both = consume(backend, toFloats(backend, a), (left) =>
    consume(backend, toFloats(backend, b), (right) => mapBinary(backend, 'multiply', left, right)),
  );
  return toBooleans(backend, both);
};

export const select: HostKernel = (backend, { condition, t, e }) => {
  if (!allFloat(t, e) || !tf.util.arraysEqual(condition.shape, t.shape)) return undefined;
  return consume(backend, toFloats(backend, condition), (flags) => {
    const y = backend.allocate(t.shape);
    backend.addon.choose(
      backend.floats(flags),
      backend.floats(t),
      backend.floats(e),
      backend.floats(y),
    );
    return y;
  });
};

/** The CPU backend only relabels integers and booleans as float32, and the addon could not read those. */
export const cast: HostKernel<tf.CastAttrs> = (backend, { x }, { dtype }) => {
  const isWhole = x.dtype === 'int32' || x.dtype === 'bool';
  return isWhole && dtype === 'float32' ? toFloats(backend, x) : undefined;
};

export const batchNorm: HostKernel<tf.FusedBatchNormAttrs> = (
  backend,
  { x, mean, variance, scale, offset },
  { varianceEpsilon },
) => {
  if (!allFloat(...[x, mean, variance, scale, offset].filter(Boolean))) return undefined;
  const then = (a: TensorInfo, op: Binary, b?: TensorInfo): TensorInfo =>
    b ? consume(backend, a, () => mapBinary(backend, op, a, b)) : a;
  const epsilon = backend.view(Float32Array.of(varianceEpsilon ?? 0.001), []);
  const inverse = consume(backend, then(epsilon, 'add', variance), (padded) =>
    mapUnary(backend, 'rsqrt', padded),
  );
  return consume(backend, then(inverse, 'multiply', scale), (factor) =>
    then(then(mapBinary(backend, 'subtract', x, mean), 'multiply', factor), 'add', offset),
  );
};

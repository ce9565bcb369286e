// Stock kernels for batches of matrix products, and the bias and activation that tfjs fuses with a product.
import { sizeOf } from '../../../common/numbers.js';
import { tf } from '../../tf.js';
import type { Floats } from '../kernels.js';
import { allFloat, type HostKernel } from '../stock-kernels.js';
import { consume, mapBinary, mapUnary } from './elementwise.js';

/** Either operand may be one matrix for the whole batch. */
export const batchMatMul: HostKernel<tf.BatchMatMulAttrs> = (
  backend,
  { a, b },
  { transposeA, transposeB },
) => {
  if (!allFloat(a, b)) return undefined;
  const aBatch = a.shape.slice(0, -2);
  const bBatch = b.shape.slice(0, -2);
  const batch = tf.backend_util.assertAndGetBroadcastShape(aBatch, bBatch);
  const count = sizeOf(batch);
  const [m, k] = transposeA ? a.shape.slice(-2).toReversed() : a.shape.slice(-2);
  const [depth, n] = transposeB ? b.shape.slice(-2).toReversed() : b.shape.slice(-2);
  const isRegular = [aBatch, bBatch].every((shape) => [1, count].includes(sizeOf(shape)));
  if (!isRegular || k !== depth || !n) return undefined;

  const y = backend.allocate([...batch, m, n]);
  const matrix = (tensor: tf.TensorInfo, size: number, index: number): Floats => {
    const values = backend.floats(tensor);
    return values.length === size ? values : values.subarray(index * size, (index + 1) * size);
  };
  for (let i = 0; i < count; i++) {
    const left = matrix(a, m * k, i);
    const right = matrix(b, k * n, i);
    backend.addon.matMul(left, right, matrix(y, m * n, i), m, n, k, transposeA, transposeB);
  }
  return y;
};

/** The kernel that follows `product` with a bias and an activation. */
export function withBiasAndActivation<Attrs>(product: HostKernel<Attrs>): HostKernel {
  return (backend, inputs, attrs: Attrs & { activation?: string }) => {
    const { bias } = inputs;
    const activation = attrs.activation ?? 'linear';
    if (activation !== 'linear' && activation !== 'relu' && activation !== 'sigmoid')
      return undefined;
    if (bias && !allFloat(bias)) return undefined;
    const plain = product(backend, inputs, attrs);
    if (!plain) return undefined;
    const y = bias ? consume(backend, plain, () => mapBinary(backend, 'add', plain, bias)) : plain;
    return activation === 'linear'
      ? y
      : consume(backend, y, () => mapUnary(backend, activation, y));
  };
}

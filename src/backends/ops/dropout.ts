import { tf } from '../tf.js';
import { randomBits } from '../../common/random.js';
import { fusedOp } from './fused.js';

export interface Dropout {
  rate: number;
  seed: number;
}

export const NO_DROPOUT: Dropout = { rate: 0, seed: 0 };

/** Whether the element at `index` is dropped. native/dropout.h computes the same. */
export function isDropped({ rate, seed }: Dropout, index: number): boolean {
  return randomBits(seed, index) >>> 8 < Math.floor(Math.fround(rate) * 2 ** 24);
}

/** A kernel that a backend may have, for random numbers from 0 to 1. Its masks are not `isDropped`'s. */
export const UNIFORM_KERNEL = 'GraphgroupUniform';

/** Dropout in stock ops. `indexOf` maps a position in `x` to the index that decides its fate. */
export function plainDropout(
  x: tf.Tensor,
  dropout: Dropout,
  indexOf: (position: number) => number = (position) => position,
): tf.Tensor {
  if (dropout.rate === 0) return x;
  if (tf.getKernel(UNIFORM_KERNEL, tf.getBackend())) {
    const draws = tf
      .engine()
      .runKernel<tf.Tensor>(UNIFORM_KERNEL, {}, { shape: x.shape, seed: dropout.seed });
    return tf.mul(
      x,
      tf.mul(tf.cast(tf.greaterEqual(draws, dropout.rate), 'float32'), 1 / (1 - dropout.rate)),
    );
  }
  const mask = Float32Array.from({ length: x.size }, (_, position) =>
    isDropped(dropout, indexOf(position)) ? 0 : 1 / (1 - dropout.rate),
  );
  return tf.mul(x, tf.tensor(mask, x.shape));
}

/** Dropout that is not part of another op. */
export const dropOut = fusedOp('GraphgroupDropOut', ({ x }: { x: tf.Tensor }, dropout: Dropout) =>
  plainDropout(x, dropout),
);

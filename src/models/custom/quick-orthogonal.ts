// tfjs's orthogonal initializer, the default of recurrent layers, takes seconds for 128 units and minutes for 512.
import type { Tensor } from '@tensorflow/tfjs-core';
import { tf, tfLayers } from '../../backends/tf.js';
import { sizeOf } from '../../common/numbers.js';

interface Orthogonal {
  gain: number;
  seed?: number;
  apply(shape: number[], dtype?: string): Tensor;
}

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** Modified Gram-Schmidt, in place. */
function orthonormalize(vectors: Float64Array[]): void {
  for (const [count, vector] of vectors.entries()) {
    for (const earlier of vectors.slice(0, count)) {
      const shared = dot(vector, earlier);
      for (let i = 0; i < vector.length; i++) vector[i] -= shared * earlier[i];
    }
    const norm = Math.sqrt(dot(vector, vector));
    for (let i = 0; i < vector.length; i++) vector[i] /= norm;
  }
}

/** tfjs's own matrix, to rounding: it draws the same numbers, and their QR with a positive diagonal is unique. */
function orthogonalMatrix({ gain, seed }: Orthogonal, shape: number[]): Tensor {
  const height = sizeOf(shape.slice(0, -1));
  const width = shape.at(-1)!;
  const length = Math.max(height, width);
  const count = Math.min(height, width);
  const draws = tf.tidy(() => tf.randomNormal([length, count], 0, 1, 'float32', seed).dataSync());
  const vectors = Array.from({ length: count }, (_, column) =>
    new Float64Array(length).map((__, row) => draws[row * count + column]),
  );
  orthonormalize(vectors);
  const values = new Float32Array(height * width).map((_, i) => {
    const row = Math.floor(i / width);
    const column = i % width;
    return gain * (height < width ? vectors[row][column] : vectors[column][row]);
  });
  return tf.tensor(values, shape);
}

/** Gives the initializer a quick form while `make` runs. */
export async function withQuickOrthogonal<T>(make: () => Promise<T>): Promise<T> {
  const prototype: Orthogonal = Object.getPrototypeOf(tfLayers().initializers.orthogonal({}));
  const { apply } = prototype;
  prototype.apply = function (shape, dtype = 'float32'): Tensor {
    const isUsual = shape.length >= 2 && dtype === 'float32';
    return isUsual ? orthogonalMatrix(this, shape) : apply.call(this, shape, dtype);
  };
  try {
    return await make();
  } finally {
    prototype.apply = apply;
  }
}

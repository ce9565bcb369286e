// An Embedding layer on fused ops.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { layers as Layers, LayerVariable } from '@tensorflow/tfjs-layers';
import { pickRows } from '../../backends/ops/pick-rows.js';
import { tf } from '../../backends/tf.js';

type Embedding = Layers.Layer & { embeddings: LayerVariable; maskZero?: boolean };

/** Vectors as the rows of a matrix, and for each position in a tensor the row that it has. */
export interface IndexedRows {
  vectors: Tensor;
  rows: Int32Array;
}

/** What each output of an embedding was gathered from. */
const sources = new WeakMap<Tensor, IndexedRows>();

function idsOf(input: Tensor, { name, embeddings }: Embedding): Int32Array {
  const count = embeddings.shape[0]!;
  const values = input.dataSync();
  // As in tfjs, a fraction is cut off.
  const odd = values.find((value) => !(value > -1 && value < count));
  if (odd === undefined) return new Int32Array(values);
  throw new Error(
    `The embedding ${name} was given ${odd}, but its inputDim allows only the numbers from 0 to ${count - 1}`,
  );
}

export function fuseEmbedding(layer: Layers.Layer): void {
  const embedding = layer as Embedding;
  layer.call = (inputs): Tensor =>
    tf.tidy(() => {
      const [input] = [inputs].flat();
      const shape = layer.computeOutputShape(input.shape) as number[];
      const vectors = embedding.embeddings.read();
      const rows = idsOf(input, embedding);
      const output = tf.reshape(pickRows({ x: vectors }, { rows }), shape);
      sources.set(output, { vectors, rows });
      return output;
    });
  // The addon compares only floats.
  if (embedding.maskZero)
    layer.computeMask = (inputs): Tensor =>
      tf.tidy(() => tf.notEqual(tf.cast([inputs].flat()[0], 'float32'), 0));
}

/**
 * The vectors along the last axis of `x`. If an embedding made it, each word's is there once, however
 * often the word occurs. In text, that saves most of the work of multiplying them by a matrix.
 */
export function distinctVectors(x: Tensor): IndexedRows {
  const source = sources.get(x);
  if (!source) {
    const vectors = tf.reshape(x, [-1, x.shape.at(-1)!]);
    return { vectors, rows: new Int32Array(vectors.shape[0]).map((_, row) => row) };
  }
  const places = new Map<number, number>();
  const rows = source.rows.map((id) => places.get(id) ?? places.set(id, places.size).size - 1);
  const ids = Int32Array.from(places.keys());
  return { vectors: pickRows({ x: source.vectors }, { rows: ids }), rows };
}

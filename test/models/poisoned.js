// A custom model that counts how often each example is trained: with SGD at rate 1, its weight is minus that.
// While the file that POISON names exists, a worker that gets example 21 is slow, and then fails.
import { existsSync } from 'node:fs';
import '@tensorflow/tfjs-backend-cpu'; // oxlint-disable-line import/no-unassigned-import
import * as tf from '@tensorflow/tfjs-core';

const [BATCHES, SIZE] = [4, 6];

export function* data() {
  for (let first = 0; first < BATCHES * SIZE; first += SIZE)
    yield tf.range(first, first + SIZE, 1, 'int32');
}

export default function createModel() {
  const tally = tf.variable(tf.zeros([BATCHES * SIZE]));
  return {
    variables: { tally },
    loss(ids) {
      if (ids.dataSync().includes(21) && existsSync(process.env.POISON)) {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
        throw new Error('poisoned');
      }
      return tf.mean(tf.gather(tally, ids));
    },
  };
}

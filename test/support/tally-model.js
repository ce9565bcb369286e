// A custom model that counts how often each example is trained: with SGD at rate 1, its weight is minus that.
//
// TALLY in the environment has, as JSON, the milliseconds of a job on each rank and the faults of rank 1.
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import '@tensorflow/tfjs-backend-cpu'; // oxlint-disable-line import/no-unassigned-import
import * as tf from '@tensorflow/tfjs-core';

const [BATCHES, SIZE] = [30, 8];
const rank = Number(process.env.OMPI_COMM_WORLD_RANK ?? 0);
const { milliseconds = [], exitAtJob, once, failsToStart } = JSON.parse(process.env.TALLY ?? '{}');
let jobs = 0;

export function* data() {
  for (let first = 0; first < BATCHES * SIZE; first += SIZE)
    yield tf.range(first, first + SIZE, 1, 'int32');
}

export default function createModel() {
  writeFileSync(`pid-${rank}`, String(process.pid));
  if (rank === 1 && failsToStart) throw new Error('no such model');
  const tally = tf.variable(tf.zeros([BATCHES * SIZE]));
  return {
    variables: { tally },
    loss(ids) {
      if (rank === 1 && ++jobs === exitAtJob && !existsSync('exited')) {
        if (once) writeFileSync('exited', '');
        process.exit(3);
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds[rank] ?? 0);
      appendFileSync(`jobs-${rank}`, '.');
      return tf.mean(tf.gather(tally, ids));
    },
    predict: () => tf.clone(tally),
  };
}

// A model whose gradients are a record of what happened. It runs on the device threads.
//
// Example i adds 1 to column i of every row of `trained`, so that each push reaches every shard.
// Each example adds 1 to all of `level`, which is therefore even throughout any shard that is whole.
// Example i adds to `seen[i]` the highest `level`, and so the oldest version, that it was computed on.
import { existsSync, writeFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs-core';
import { Layout } from '#dist/models/layout.js';
import { flatKernels } from '#dist/optimizers/kernels.js';
import { splitIntoShards } from '#dist/training/shards/partition.js';

export const ROWS = 16;

export function ledgerParameters({ examples, levels = 64 }) {
  return [
    { name: 'level', shape: [levels], start: { fill: 0 } },
    { name: 'seen', shape: [examples], start: { fill: 0 } },
    { name: 'trained', shape: [ROWS, examples], start: { fill: 0 } },
  ];
}

function sleep(milliseconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

/** Has `action` called in the middle of each of this thread's additions to a shard, with their count. */
function interruptPushes(action) {
  const kernels = flatKernels();
  const { addAndClear } = kernels;
  let calls = 0;
  kernels.addAndClear = (accumulator, gradient) => {
    const half = gradient.length >> 1;
    addAndClear(accumulator.subarray(0, half), gradient.subarray(0, half));
    if (accumulator.buffer instanceof SharedArrayBuffer) action(++calls);
    addAndClear(accumulator.subarray(half), gradient.subarray(half));
  };
}

/** With a `marker`, a fault strikes only in the thread that first makes that file. */
function strikes({ marker }) {
  try {
    if (marker) writeFileSync(marker, '', { flag: 'wx' });
    return true;
  } catch {
    return false;
  }
}

export function createModel(options, { level, seen, trained }) {
  if (options.failToStart) throw new Error('no such model');
  interruptPushes((call) => {
    if (call % options.stallEvery === 0) sleep(25);
    if (call === options.exitInPush && strikes(options)) process.exit(4);
  });
  function failAt(ids) {
    if (ids.includes(options.throwAt) && strikes(options)) throw new Error('out of cheese');
    if (ids.includes(options.exitAt) && strikes(options)) process.exit(3);
    if (ids.includes(options.stuckAt) && strikes(options)) sleep(Infinity);
    while (ids.includes(options.pauseAt) && !existsSync(options.resumeFile)) sleep(10);
  }
  const shards = splitIntoShards(new Layout(ledgerParameters(options)).size, options.shards);

  function oldestLevel() {
    const values = level.dataSync();
    let oldest = -Infinity;
    // `level` comes first in the flat array, so its indices are those of the shards.
    for (const { begin, end } of shards.filter((shard) => shard.begin < values.length)) {
      const part = values.subarray(begin, end);
      for (let i = 0; i < part.length; i += 16) {
        if (part[i] !== part[0]) throw new Error('a shard was half-written');
      }
      oldest = Math.max(oldest, part[0]);
    }
    return oldest;
  }

  return {
    loss(ids) {
      const levelSeen = oldestLevel();
      failAt(ids);
      if (options.slowEvery && ids[0] % options.slowEvery === 0) sleep(30);
      const marks = (size, value) => {
        const array = new Float32Array(size);
        for (const id of ids)
          for (let at = id; at < size; at += options.examples) array[at] = value;
        return array;
      };
      const gradients = [
        new Float32Array(level.size).fill(
          ids.some((id) => options.nanAt?.includes(id)) ? NaN : ids.length,
        ),
        marks(seen.size, -levelSeen),
        marks(trained.size, 1),
      ];
      const ledger = tf.customGrad((...weights) => ({
        value: tf.scalar(ids.length),
        gradFunc: () => gradients.map((gradient, i) => tf.tensor(gradient, weights[i].shape)),
      }));
      return { sum: ledger(level, seen, trained), count: ids.length, labels: ids.length };
    },
    answer(query) {
      if (query) failAt([query]);
      return level.dataSync()[0];
    },
  };
}

// The tasks that the optimizer's threads run. All get the same task, and share out its parts.
import { Piscina } from 'piscina';
import { flatKernels, type StepSettings } from '../optimizers/kernels.js';
import { pinThread } from '../threadpool/cores.js';
import { type Counter, increment, publish } from '../threadpool/counter.js';
import { withLock } from '../threadpool/mutex.js';
import { accumulatorOf, partOf, type SharedParameters } from './shards.js';

export interface OptimizerSetup {
  shared: SharedParameters;
  /** The next part of the current task that no thread has claimed. */
  nextPart: Counter;
  blockSize: number;
  /** The gradient's sum of squares in each block. */
  blockSums: Float64Array;
  /** The cores of each thread, which take their places in the order that they start. */
  cores: number[][];
  started: Counter;
}

const { shared, nextPart, blockSize, blockSums, cores, started } =
  Piscina.workerData as OptimizerSetup;
pinThread(cores[increment(started) % cores.length]);

/** Runs `work` on this thread's share of so many parts, and returns the seconds that it took. */
function share(parts: number, work: (part: number) => void): number {
  const began = performance.now();
  for (let part = increment(nextPart); part < parts; part = increment(nextPart)) work(part);
  return (performance.now() - began) / 1000;
}

/** Needs no lock: the update is closed, so nothing else touches its accumulator. */
export function measure(update: number): number {
  const gradient = accumulatorOf(shared, update);
  return share(blockSums.length, (block) => {
    const part = gradient.subarray(block * blockSize, (block + 1) * blockSize);
    blockSums[block] = flatKernels().sumOfSquares(part);
  });
}

/** With no settings, the update is skipped: its gradient is thrown away. */
export function apply({ update, settings }: { update: number; settings?: StepSettings }): number {
  const { momentum, squares, average } = shared.optimizer;
  return share(shared.shards.length, (index) => {
    const shard = shared.shards[index];
    const arrays = {
      weights: partOf(shared.weights, shard),
      gradient: partOf(accumulatorOf(shared, update), shard),
      snapshot: partOf(shared.snapshot, shard),
      momentum: momentum && partOf(momentum, shard),
      squares: squares && partOf(squares, shard),
      average: average && partOf(average, shard),
    };
    withLock(shard.mutex, () => {
      if (settings) flatKernels().applyStep(arrays, settings);
      else arrays.gradient.fill(0);
      publish(shard.version, update + 1);
    });
  });
}

// Piscina loads the default export when a thread starts.
export default apply;

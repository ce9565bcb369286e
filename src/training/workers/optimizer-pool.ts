import { sum } from '../../common/numbers.js';
import { partsWithin, type Range } from '../../common/ranges.js';
import type { Stopwatch } from '../../common/stopwatch.js';
import { publish, sharedCounter } from '../../threadpool/counter.js';
import { ThreadPool } from '../../threadpool/pool.js';
import { invoke } from '../../threadpool/remote.js';
import { Phase } from '../logging/profile.js';
import type { SharedParameters } from '../shards/shards.js';
import type * as OptimizerWorker from './optimizer-worker.js';

type Tasks = typeof OptimizerWorker;

/** On the host the norm is summed in blocks of this size, so that it is the same for any shards and threads. */
const NORM_BLOCK_FLOATS = 64 * 1024;

function blocksOf({ begin, end }: Range): Range[] {
  const blocks: Range[] = [];
  for (let at = begin; at < end; at += NORM_BLOCK_FLOATS)
    blocks.push({ begin: at, end: Math.min(end, at + NORM_BLOCK_FLOATS) });
  return blocks;
}

/** The threads that update the shards. One call must finish before the next begins. */
export class OptimizerPool {
  private readonly setup: OptimizerWorker.OptimizerSetup;
  private readonly pool: ThreadPool<Tasks>;

  /** `cores` has an entry for each thread. */
  constructor(
    shared: SharedParameters,
    allMeasured: Range[],
    cores: number[][],
    private readonly stopwatch: Stopwatch,
  ) {
    const measured = partsWithin(shared.owned, allMeasured);
    const blocks = measured.flatMap(blocksOf);
    const sums = (shared.shards[0].home ? shared.shards : blocks).length;
    this.setup = {
      shared,
      cores,
      started: sharedCounter(),
      nextPart: sharedCounter(),
      measured,
      blocks,
      blockSums: new Float64Array(new SharedArrayBuffer(sums * Float64Array.BYTES_PER_ELEMENT)),
    };
    const module = new URL('optimizer-worker.js', import.meta.url);
    this.pool = new ThreadPool('An optimizer thread', module, cores.length, {
      workerData: this.setup,
    });
  }

  /** Of the owned range of the update's gradient. */
  async sumOfSquares(update: number): Promise<number> {
    await this.run('measure', update);
    return sum(this.setup.blockSums);
  }

  /** All threads take part in the task. */
  async run<Name extends keyof Tasks>(name: Name, ...args: Parameters<Tasks[Name]>): Promise<void> {
    publish(this.setup.nextPart, 0);
    const seconds = await Promise.all(
      this.setup.cores.map(() => invoke(this.pool.call, name, args) as Promise<number>),
    );
    this.stopwatch.add(Phase.optimizer, sum(seconds));
  }

  async destroy(): Promise<void> {
    await this.pool.destroy();
  }
}

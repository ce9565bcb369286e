import { alignedFloats } from '../../backends/native/addon.js';
import { ThreadPool } from '../../threadpool/pool.js';
import type { GraphGroup } from '../graph-group/graph-group.js';
import type * as SnapshotWorker from '../snapshot-worker.js';

/** A copy of the smoothed weights with a worker of its own, which shares the first GPU if there is one. */
export class Snapshot {
  readonly weights: Float32Array;
  private pool?: ThreadPool<typeof SnapshotWorker>;
  private loaded?: Promise<void>;

  constructor(private readonly group: GraphGroup) {
    this.weights = alignedFloats(group.layout.size, SharedArrayBuffer);
  }

  /** No question may be open. */
  async take(): Promise<void> {
    await this.group.save(({ smoothed }) => this.weights.set(smoothed));
    this.loaded = undefined;
  }

  async ask<Query, Answer>(queries: Query[], signal: AbortSignal): Promise<Answer[]> {
    const { backend, precision, gpus, model } = this.group.setup;
    signal.throwIfAborted();
    const pool = (this.pool ??= new ThreadPool(
      'The validating worker',
      new URL('../snapshot-worker.js', import.meta.url),
      1,
    ));
    const answers: Answer[] = [];
    try {
      await (this.loaded ??= pool.run('load', {
        backend,
        precision,
        gpu: gpus[0],
        model,
        weights: this.weights,
      }));
      for (const query of queries) {
        signal.throwIfAborted();
        answers.push((await pool.run('answer', query)) as Answer);
      }
    } catch (error) {
      // The next question gets a new worker.
      await this.close();
      throw error;
    }
    return answers;
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.pool = this.loaded = undefined;
    await Promise.allSettled([pool?.run('close', undefined)]);
    await pool?.destroy();
  }
}

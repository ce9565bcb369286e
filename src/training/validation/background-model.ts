import type { Logger } from 'pino';
import { alignedFloats } from '../../backends/native/addon.js';
import { AnsweringPool } from '../../replicas/answering-pool.js';
import type { RuntimeSetup } from '../workers/local-devices.js';

/** A copy of the smoothed weights with a worker of its own, which shares the first GPU if there is one. */
export class BackgroundModel {
  readonly weights: Float32Array;
  private pool?: AnsweringPool;
  private loaded?: Promise<void>;

  constructor(
    private readonly setup: RuntimeSetup,
    private readonly logger: Logger,
  ) {
    this.weights = alignedFloats(setup.layout.size, SharedArrayBuffer);
  }

  /** No query may be open. */
  setWeights(weights: Float32Array): void {
    this.weights.set(weights);
    this.loaded = undefined;
  }

  async evaluate<Query, Answer>(queries: Query[], signal: AbortSignal): Promise<Answer[]> {
    const { hardware, model, options } = this.setup;
    signal.throwIfAborted();
    const pool = (this.pool ??= new AnsweringPool(1, options['worker-timeout'], this.logger));
    const replica = { ...hardware, gpu: hardware.gpus[0], model, cores: [] };
    try {
      await (this.loaded ??= pool.load((worker) => worker.load(replica, this.weights)));
      return await pool.ask<Query, Answer>(queries, signal);
    } catch (error) {
      // The query may have been a hook's, whose failure does not end the run.
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    const { pool } = this;
    this.pool = this.loaded = undefined;
    await pool?.close();
  }
}

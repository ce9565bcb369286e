import type { Logger } from 'pino';
import { onlyOnce } from '../common/logger.js';
import { DevicePool } from './device-pool.js';
import { askDevices, withRecovery } from './recovery.js';
import type * as ReplicaWorker from './replica-worker.js';

/** Devices that only answer queries: for translating, for scoring, and for validating beside training. */
export class AnsweringPool extends DevicePool<typeof ReplicaWorker> {
  private readonly notify: (notice: string) => void;
  /** Failures are counted against these, as they are against updates in training. */
  private rounds = 0;

  constructor(count: number, timeoutSeconds: number, logger: Logger) {
    const module = new URL('replica-worker.js', import.meta.url);
    super({ module, timeoutSeconds, provingTasks: ['answer'], logger }, count);
    this.notify = onlyOnce(logger);
  }

  /** As with `withWorkers`, one call must end before the next begins. */
  ask<Query, Answer>(queries: Query[], signal?: AbortSignal): Promise<Answer[]> {
    return this.withWorkers(() =>
      askDevices<Query, Answer>(this.devices, queries, this.notify, signal),
    );
  }

  /**
   * Gives `work` a function for each worker, which asks that worker alone. If a worker is lost, `work`
   * must let its other queries end and then reject, and it is run again with a new worker.
   * One call must end before the next begins. The next gets new workers if this one fails.
   */
  async withWorkers<Query, Answer, Result>(
    work: (workers: ((queries: Query[]) => Promise<Answer[]>)[]) => Promise<Result>,
  ): Promise<Result> {
    await this.forgetFinalFailure();
    this.rounds++;
    const workers = this.devices.map(
      (device) => (queries: Query[]) => askDevices<Query, Answer>([device], queries, this.notify),
    );
    return withRecovery(
      () => work(workers),
      () => {
        this.requireReplaceable(this.rounds);
        return this.replaceFailed();
      },
    );
  }
}

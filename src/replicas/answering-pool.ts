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

  /** One call must end before the next begins. The next gets new workers if this one fails. */
  async ask<Query, Answer>(queries: Query[], signal?: AbortSignal): Promise<Answer[]> {
    await this.forgetFinalFailure();
    this.rounds++;
    return withRecovery(
      () => askDevices<Query, Answer>(this.devices, queries, this.notify, signal),
      () => {
        this.requireReplaceable(this.rounds);
        return this.replaceFailed();
      },
    );
  }
}

// The device workers as the main thread sees them: it runs their tasks, and replaces those that fail.
import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isOutOfMemory } from '../backends/out-of-memory.js';
import { inContext, messageOf } from '../common/errors.js';
import { publish, read, sharedCounter } from '../threadpool/counter.js';
import { type Mutex, recoverLocks } from '../threadpool/mutex.js';
import { ThreadPool } from '../threadpool/pool.js';
import { watched } from '../threadpool/watchdog.js';
import type * as DeviceWorker from '../training/workers/device-worker.js';
import type { Lifeline } from '../training/shards/shard-client.js';

type Tasks = typeof DeviceWorker;
export type DevicePool = ThreadPool<Tasks>;

/** Threads take a while to load tfjs, so a caller may start them before it has a group for them. */
export function spawnDeviceWorker(index: number): DevicePool {
  const module = new URL('../training/workers/device-worker.js', import.meta.url);
  // The second task is `close`, which must reach a worker that waits for a process that is stuck.
  return new ThreadPool(`Device worker ${index}`, module, 1, { concurrentTasksPerWorker: 2 });
}

/** Training stops at this many failures within so many updates. */
const [MOST_FAILURES, WITHIN_UPDATES] = [3, 100];
/** How long a worker gets to end its process, and then to end. Only compiled code can hold it up. */
const [CLOSING_MILLISECONDS, ENDING_MILLISECONDS] = [500, 20_000];

const STARTING_SECONDS = 120;

interface Member {
  pool: DevicePool;
  lifeline: Lifeline;
  threadId?: number;
  /** Why it is gone. */
  failure?: unknown;
}

export interface CrewSetup {
  /** What each worker is started with. */
  setups: Omit<DeviceWorker.DeviceSetup, 'lifeline'>[];
  /** All that a worker may hold. */
  mutexes: Mutex[];
  timeoutSeconds: number;
  logger: Logger;
}

/** Whether `work` ends in time, however it ends. */
function endsWithin(milliseconds: number, work: Promise<unknown>): Promise<boolean> {
  const ended = Promise.allSettled([work]).then(() => true);
  return Promise.race([ended, setTimeout(milliseconds, false, { ref: false })]);
}

export class Crew {
  private readonly recalled = sharedCounter();
  private readonly members: Member[];
  /** The update of each recent failure. */
  private failedAt: number[] = [];
  /** A failure that another worker would not mend. */
  private lastStraw?: unknown;
  private hasWorked = false;
  /** Whether a worker could not be ended. It may hold a lock for ever, and its GPU may not answer. */
  hasLostControl = false;

  constructor(
    private readonly setup: CrewSetup,
    pools = setup.setups.map((_, index) => spawnDeviceWorker(index)),
  ) {
    this.members = pools.map((pool) => this.enlist(pool));
  }

  /** Whether a worker has failed. Until `mend`, no task is run, and waiting workers give up. */
  get isBroken(): boolean {
    return read(this.recalled) > 0;
  }

  async start(): Promise<void> {
    await Promise.all(this.members.map((_, index) => this.startMember(index)));
  }

  /** Returns nothing if the worker fails. It has then ended and its locks are free, or else this throws. */
  async attempt<Name extends keyof Tasks>(
    index: number,
    name: Name,
    message: Parameters<Tasks[Name]>[0],
  ): Promise<Awaited<ReturnType<Tasks[Name]>> | undefined> {
    if (this.isBroken) return undefined;
    const result = await this.guarded(
      index,
      this.members[index].pool.run(name, message),
      this.setup.timeoutSeconds,
    );
    this.hasWorked ||= !this.members[index].failure;
    return result;
  }

  /** Counts a failure at this update, and throws its cause if that keeps happening. */
  requireMendable(update: number): void {
    const failed = this.members.find(({ failure }) => failure);
    this.failedAt = this.failedAt.filter((at) => at > update - WITHIN_UPDATES);
    // Every rank counts every failure, and the one whose worker it was knows the cause.
    this.failedAt.push(update);
    if (failed && this.failedAt.length >= MOST_FAILURES) {
      const context = `Workers have failed ${MOST_FAILURES} times within ${WITHIN_UPDATES} updates`;
      this.lastStraw ??= inContext(context, failed.failure);
    }
    if (this.lastStraw) throw this.lastStraw;
  }

  /** Replaces the workers that have failed. No task may be running. If a new one fails too, it stays broken. */
  async mend(): Promise<void> {
    const failed = [...this.members.entries()].filter(([, { failure }]) => failure);
    for (const [index, { failure }] of failed) {
      this.setup.logger.warn(`${messageOf(failure)}. A new worker takes over`);
      this.members[index] = this.enlist(spawnDeviceWorker(index));
    }
    const { timeoutSeconds } = this.setup;
    const seconds = timeoutSeconds && Math.max(timeoutSeconds, STARTING_SECONDS);
    await Promise.all(
      failed.map(([index]) => this.guarded(index, this.startMember(index), seconds)),
    );
    if (!this.members.some(({ failure }) => failure)) publish(this.recalled, 0);
  }

  async dismiss(): Promise<void> {
    // So that no worker is replaced from now on.
    this.lastStraw ??= new Error('The workers have been stopped');
    publish(this.recalled, 1);
    const living = this.members.filter(({ failure }) => !failure);
    await Promise.all(living.map(({ pool }) => this.end(pool)));
  }

  private enlist(pool: DevicePool): Member {
    return { pool, lifeline: { recalled: this.recalled, pulse: sharedCounter() } };
  }

  private async startMember(index: number): Promise<void> {
    const member = this.members[index];
    const setup = { ...this.setup.setups[index], lifeline: member.lifeline };
    member.threadId = await member.pool.run('start', setup);
  }

  private async guarded<T>(
    index: number,
    work: Promise<T>,
    seconds: number,
  ): Promise<T | undefined> {
    const stuck = (): Error =>
      new Error(`Device worker ${index} is stuck: it has passed worker-timeout, ${seconds} s`);
    try {
      const { pulse } = this.members[index].lifeline;
      return await watched(work, seconds, stuck, () => read(pulse));
    } catch (error) {
      await this.bury(index, error);
      return undefined;
    }
  }

  private async end(pool: DevicePool): Promise<boolean> {
    await endsWithin(CLOSING_MILLISECONDS, pool.run('close', undefined));
    return endsWithin(ENDING_MILLISECONDS, pool.destroy());
  }

  private async bury(index: number, failure: unknown): Promise<void> {
    const member = this.members[index];
    member.failure = failure;
    publish(this.recalled, 1);
    // When no task has ever worked, the fault is in the model or the data.
    if (isOutOfMemory(failure) || !this.hasWorked) this.lastStraw ??= failure;
    // While it may still write, its locks must stay taken.
    if (!(await this.end(member.pool))) {
      this.hasLostControl = true;
      throw (this.lastStraw = inContext('A worker cannot be ended', failure));
    }
    if (member.threadId !== undefined) recoverLocks(this.setup.mutexes, member.threadId);
  }
}

// The threads that host a model, as the main thread sees them. One that fails is replaced.
import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isLastingFault } from '../backends/gpu-errors.js';
import { isOutOfMemory } from '../backends/out-of-memory.js';
import { inContext, messageOf } from '../common/errors.js';
import { range } from '../common/numbers.js';
import { type Counter, publish, read, sharedCounter } from '../threadpool/counter.js';
import { type Mutex, recoverLocks } from '../threadpool/mutex.js';
import { ThreadPool } from '../threadpool/pool.js';
import { invoke, type Remote, remoteOf } from '../threadpool/remote.js';
import { watched } from '../threadpool/watchdog.js';
import { WorkerLost } from './recovery.js';
import type * as ReplicaWorker from './replica-worker.js';

type ReplicaTasks = Pick<typeof ReplicaWorker, 'answer' | 'close' | 'identify'>;

/** No worker is replaced after this many failures within so many updates. */
const MOST_FAILURES = 3;
const WITHIN_UPDATES = 100;
/** How long a worker gets to end its process, and then to end. Only compiled code can hold it up. */
const CLOSING_MILLISECONDS = 500;
const ENDING_MILLISECONDS = 20_000;
const LEAST_LOADING_SECONDS = 120;

/** What a worker and the pool tell each other during a task. */
export interface WorkerSignals {
  /** Above 0 once another worker has failed, so that what this one waits for may never come. */
  interrupted: Counter;
  /** Counts up while this one waits for others, which shows that it is not the one that is stuck. */
  pulse: Counter;
}

export interface PoolSetup<Tasks> {
  /** It exports the tasks. */
  module: URL;
  /** A task that takes longer has failed. 0 is no limit. */
  timeoutSeconds: number;
  /** Until one of these has succeeded, a failure is the fault of the model or the data, and final. */
  provingTasks: (keyof Tasks)[];
  logger: Logger;
}

/** Gives a worker its model. */
type Loader<Tasks> = (
  worker: Remote<Tasks>,
  index: number,
  signals: WorkerSignals,
) => Promise<void>;

interface Member<Tasks> {
  thread: ThreadPool<Tasks>;
  pulse: Counter;
  threadId?: number;
  failure?: unknown;
  /** Set when it is told to end. Piscina would answer a second such call with a new thread. */
  ended?: Promise<boolean>;
}

/** Whether `work` ends in time, however it ends. */
function endsWithin(milliseconds: number, work: Promise<unknown>): Promise<boolean> {
  const ended = Promise.allSettled([work]).then(() => true);
  return Promise.race([ended, setTimeout(milliseconds, false, { ref: false })]);
}

export class DevicePool<Tasks extends ReplicaTasks> {
  /** From a failure until `replaceFailed`, every task of these rejects with WorkerLost. */
  readonly devices: Remote<Tasks>[];
  /** Whether a worker could not be ended. It may hold a lock for ever, and its GPU may not answer. */
  hasRunawayWorker = false;
  private readonly members: Member<Tasks>[];
  private readonly interrupted = sharedCounter();
  private loader: Loader<Tasks> = async () => {};
  private mutexes: Mutex[] = [];
  private failedAt: number[] = [];
  private isProven = false;
  /** A failure that another worker would not mend. */
  private finalFailure?: unknown;
  private isClosed = false;

  /** The threads start at once, and load their code while the caller reads its files. */
  constructor(
    private readonly setup: PoolSetup<Tasks>,
    count: number,
  ) {
    this.members = range(count).map((index) => this.spawn(index));
    this.devices = range(count).map((index) =>
      remoteOf((name, args) => this.run(index, name, args)),
    );
  }

  /** For questions before `load`. If it fails, it is not replaced. */
  get firstWorker(): Remote<Tasks> {
    return this.members[0].thread.call;
  }

  /** Ends all but the first `count` workers. */
  async keep(count: number): Promise<void> {
    this.devices.splice(count);
    await Promise.all(this.members.splice(count).map(({ thread }) => thread.destroy()));
  }

  /** Runs `loader` on each worker, and later on each replacement. A worker may hold any of `mutexes`. */
  async load(loader: Loader<Tasks>, mutexes: Mutex[] = []): Promise<void> {
    this.loader = loader;
    this.mutexes = mutexes;
    await Promise.all(this.members.map((_, index) => this.loadMember(index)));
  }

  /** Counts a failure at this update, and throws its cause if that keeps happening. */
  requireReplaceable(update: number): void {
    const cause = this.members.find(({ failure }) => failure)?.failure;
    // Every rank counts every failure, and the one whose worker it was knows the cause.
    this.failedAt = [...this.failedAt.filter((at) => at > update - WITHIN_UPDATES), update];
    if (cause && this.failedAt.length >= MOST_FAILURES) {
      const context = `Workers have failed ${MOST_FAILURES} times within ${WITHIN_UPDATES} updates`;
      this.finalFailure ??= inContext(context, cause);
    }
    if (this.finalFailure) throw this.finalFailure;
  }

  /** No task may be running. If a new worker fails too, the pool's tasks go on rejecting. */
  async replaceFailed(): Promise<void> {
    const { timeoutSeconds, logger } = this.setup;
    const seconds = timeoutSeconds && Math.max(timeoutSeconds, LEAST_LOADING_SECONDS);
    const replacing = this.members.map(async ({ failure }, index) => {
      if (!failure) return;
      logger.warn(`${messageOf(failure)}. A new worker takes over`);
      this.members[index] = this.spawn(index);
      await this.watch(index, this.loadMember(index), seconds);
    });
    await Promise.allSettled(replacing);
    if (!this.members.some(({ failure }) => failure)) publish(this.interrupted, 0);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.finalFailure ??= new Error('The workers have been stopped');
    publish(this.interrupted, 1);
    await Promise.all(this.members.map((member) => this.end(member)));
  }

  /** For work that has nothing to do with the work that a final failure has ended. */
  protected async forgetFinalFailure(): Promise<void> {
    if (!this.finalFailure || this.isClosed || this.hasRunawayWorker) return;
    if (isLastingFault(this.finalFailure)) return;
    this.finalFailure = undefined;
    this.failedAt = [];
    await this.replaceFailed();
  }

  private spawn(index: number): Member<Tasks> {
    // A fetch and a job are sent together, and `close` must reach a worker whose process is stuck.
    const options = { concurrentTasksPerWorker: 3 };
    const thread = new ThreadPool<Tasks>(`Device worker ${index}`, this.setup.module, 1, options);
    return { thread, pulse: sharedCounter() };
  }

  private async loadMember(index: number): Promise<void> {
    const member = this.members[index];
    const { call } = member.thread as ThreadPool<ReplicaTasks>;
    member.threadId = await call.identify();
    await this.loader(member.thread.call, index, {
      interrupted: this.interrupted,
      pulse: member.pulse,
    });
  }

  private async run(index: number, name: string, args: unknown[]): Promise<unknown> {
    if (read(this.interrupted)) throw new WorkerLost();
    const work = invoke(this.members[index].thread.call, name, args) as Promise<unknown>;
    const result = await this.watch(index, work, this.setup.timeoutSeconds);
    this.isProven ||= this.setup.provingTasks.includes(name as keyof Tasks);
    if (read(this.interrupted)) throw new WorkerLost();
    return result;
  }

  /** If `work` fails or takes too long, this rejects once the worker has ended and its locks are free. */
  private async watch<T>(index: number, work: Promise<T>, seconds: number): Promise<T> {
    const member = this.members[index];
    const stuck = `Device worker ${index} is stuck: it has passed worker-timeout, ${seconds} s`;
    try {
      return await watched(work, seconds, stuck, () => read(member.pulse));
    } catch (error) {
      const cause = (member.failure ??= error);
      publish(this.interrupted, 1);
      if (isOutOfMemory(cause) || isLastingFault(cause) || !this.isProven)
        this.finalFailure ??= cause;
      // While it may still write, its locks must stay taken.
      if (!(await this.end(member))) {
        this.hasRunawayWorker = true;
        throw (this.finalFailure = inContext('A worker cannot be ended', cause));
      }
      if (member.threadId !== undefined) recoverLocks(this.mutexes, member.threadId);
      throw new WorkerLost();
    }
  }

  /** Resolves to whether the worker has ended in time. */
  private end(member: Member<Tasks>): Promise<boolean> {
    const thread = member.thread as ThreadPool<ReplicaTasks>;
    return (member.ended ??= endsWithin(CLOSING_MILLISECONDS, thread.call.close()).then(() =>
      endsWithin(ENDING_MILLISECONDS, thread.destroy()),
    ));
  }
}

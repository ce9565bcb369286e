import { Piscina } from 'piscina';
import { inContext } from '../common/errors.js';
import { withLongArrays } from './long-arrays.js';
import { type Remote, remoteOf, type Worker } from './remote.js';

/** A fixed number of threads that run the exported functions of one module. */
export class ThreadPool<Module> implements Worker<Module> {
  /** A call goes to any thread that is free. */
  readonly call = remoteOf<Module>((name, args) => this.send(name, args));
  private readonly piscina: Piscina;
  /** The rejections of the calls in progress. */
  private readonly calls = new Set<(error: unknown) => void>();
  private failure?: unknown;

  constructor(
    /** What errors call these threads. */
    private readonly label: string,
    module: URL,
    readonly threads: number,
    options: { workerData?: object; concurrentTasksPerWorker?: number } = {},
  ) {
    this.piscina = new Piscina({
      filename: new URL('thread-host.js', import.meta.url).href,
      argv: [module.href],
      minThreads: threads,
      maxThreads: threads,
      ...options,
      workerData: withLongArrays({ ...options.workerData }),
      // Little outlives a task, so a small nursery is enough, and it stays in the cache.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
      // Flags of the parent, such as --input-type, can keep a worker from starting.
      execArgv: [],
    });
    // A thread that dies while it has no task rejects nothing by itself.
    this.piscina.on('error', (error: unknown) => {
      this.failure ??= error;
      for (const reject of this.calls) reject(error);
    });
  }

  private async send(name: string, args: unknown[]): Promise<unknown> {
    let rejectCall!: (error: unknown) => void;
    try {
      if (this.failure) throw this.failure;
      return await new Promise((resolve, reject) => {
        this.calls.add((rejectCall = reject));
        this.piscina.run(withLongArrays({ name, args })).then(resolve, reject);
      });
    } catch (error) {
      throw inContext(`${this.label} failed`, error);
    } finally {
      this.calls.delete(rejectCall);
    }
  }

  /** Makes the call once for each thread, all at the same time. */
  onAll<T>(task: (thread: Remote<Module>) => Promise<T>): Promise<T[]> {
    return Promise.all(Array.from({ length: this.threads }, () => task(this.call)));
  }

  /** Stops the threads at once, even those that wait on a lock. Their calls are rejected. */
  async destroy(): Promise<void> {
    await this.piscina.destroy();
  }
}

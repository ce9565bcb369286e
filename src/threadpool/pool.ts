import { setMaxListeners } from 'node:events';
import { Piscina } from 'piscina';
import { inContext } from '../common/errors.js';
import { unlessAborted } from '../common/signals.js';
import { withLongArrays } from './long-arrays.js';
import { remoteOf } from './remote.js';
import { buffersToTransfer } from './transfer.js';

/** A fixed number of threads that run the exported functions of one module. */
export class ThreadPool<Module> {
  /** A call goes to any thread that is free. */
  readonly call = remoteOf<Module>((name, args) => this.send(name, args));
  private readonly piscina: Piscina;
  private readonly alive = new AbortController();

  constructor(
    /** What errors call these threads. */
    private readonly label: string,
    module: URL,
    threads: number,
    options: {
      workerData?: object;
      concurrentTasksPerWorker?: number;
      trackUnmanagedFds?: boolean;
    } = {},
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
    this.piscina.on('error', (error: unknown) => this.alive.abort(error));
    setMaxListeners(0, this.alive.signal);
  }

  private async send(name: string, args: unknown[]): Promise<unknown> {
    const { signal } = this.alive;
    try {
      signal.throwIfAborted();
      const transferList = args.flatMap(buffersToTransfer);
      const result = this.piscina.run(withLongArrays({ name, args }), { transferList });
      return await unlessAborted(result, signal);
    } catch (error) {
      throw inContext(`${this.label} failed`, error);
    }
  }

  /** Stops the threads at once, even those that wait on a lock. Their calls are rejected. */
  async destroy(): Promise<void> {
    await this.piscina.destroy();
  }
}

import { Piscina } from 'piscina';
import { inContext } from '../common/errors.js';
import { withLongArrays } from './long-arrays.js';

/** The functions that a worker module exports. Each takes one message. */
export type Tasks<Module> = { [Name in keyof Module]: (message: never) => unknown };

/** Somewhere else that runs the exported functions of a module. */
export interface Worker<Module extends Tasks<Module>> {
  run<Name extends keyof Module & string>(
    name: Name,
    message: Parameters<Module[Name]>[0],
  ): Promise<Awaited<ReturnType<Module[Name]>>>;
  destroy(): Promise<void>;
}

/** A fixed number of threads that run the exported functions of one module. */
export class ThreadPool<Module extends Tasks<Module>> implements Worker<Module> {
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

  async run<Name extends keyof Module & string>(
    name: Name,
    message: Parameters<Module[Name]>[0],
  ): Promise<Awaited<ReturnType<Module[Name]>>> {
    let rejectCall!: (error: unknown) => void;
    try {
      if (this.failure) throw this.failure;
      return await new Promise((resolve, reject) => {
        this.calls.add((rejectCall = reject));
        this.piscina.run(withLongArrays({ name, message })).then(resolve, reject);
      });
    } catch (error) {
      throw inContext(`${this.label} failed`, error);
    } finally {
      this.calls.delete(rejectCall);
    }
  }

  /** Runs the task once for each thread, all at the same time. */
  async runOnAll<Name extends keyof Module & string>(
    name: Name,
    message: Parameters<Module[Name]>[0],
  ): Promise<Awaited<ReturnType<Module[Name]>>[]> {
    return Promise.all(Array.from({ length: this.threads }, () => this.run(name, message)));
  }

  /** Stops the threads at once, even those that wait on a lock. Their calls are rejected. */
  async destroy(): Promise<void> {
    await this.piscina.destroy();
  }
}

/** A pool for each device, because a task must be able to name the device that it is for. */
export function spawnDevices<Module extends Tasks<Module>>(
  module: URL,
  count: number,
): ThreadPool<Module>[] {
  return Array.from({ length: count }, (_, i) => new ThreadPool(`Device worker ${i}`, module, 1));
}

/** `items.map(run)`, with each worker taking the next item when it is free. */
export async function mapOnWorkers<Each, Item, Result>(
  workers: Each[],
  items: Item[],
  run: (worker: Each, item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const remaining = items.entries();
  await Promise.all(
    workers.map(async (worker) => {
      for (const [i, item] of remaining) results[i] = await run(worker, item);
    }),
  );
  return results;
}

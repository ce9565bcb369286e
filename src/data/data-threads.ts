import type { Readable } from 'node:stream';
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import { isReadOnce, isStandardInput } from '../io/lines.js';
import { ThreadPool } from '../threadpool/pool.js';
import { type Remote, remoteOf } from '../threadpool/remote.js';
import { CorpusChanged } from './corpus-reader.js';
import { type DataSetup, DataTasks } from './data-tasks.js';
import type * as DataWorker from './data-worker.js';
import type { Vocabulary } from './vocabulary.js';

type Tasks = Remote<Omit<DataTasks, 'perform'>>;
type Thread = Pick<DataTasks, 'perform'>;

/** A pool replaces a thread that exits between calls, but the new one would know nothing of the corpus. */
function unreplaced(thread: Thread): Thread {
  let first: number | undefined;
  return {
    async perform(name, ...args) {
      const reply = await thread.perform(name, ...args);
      first ??= reply.threadId;
      if (reply.threadId !== first) throw new Error('A data thread failed: it has ended');
      return reply;
    },
  };
}

/** The threads of one corpus. The first reads, and it also cuts maxi-batches until it is given others that do. */
export class DataThreads {
  readonly reader: Tasks;
  cutters: Pick<Tasks, 'cut'>;
  count = 1;
  private readonly pools: ThreadPool<typeof DataWorker>[] = [];
  private input?: Readable;

  constructor(
    private readonly setup: DataSetup,
    private readonly vocabularies: Vocabulary[],
    private readonly logger: Logger,
    /** Starts no thread, and runs the tasks on the caller's. */
    private readonly isLocal = false,
  ) {
    // While a read waits for a pipe, the thread must take the call that ends the wait.
    this.reader = this.tasksOf(unreplaced(this.start(1, Infinity)));
    this.cutters = this.reader;
  }

  /** Makes them `count` in all, if there is only the first so far. */
  growTo(count: number): void {
    if (this.count > 1 || count <= 1) return;
    this.cutters = this.tasksOf(this.start(count - 1, 1));
    this.count = count;
  }

  /** Only the caller's `process.stdin` has all of the input, since a program may have read ahead in it. */
  startInput(): void {
    if (this.input) return;
    this.input = process.stdin;
    // If the thread has died, the call that waits for the input says so.
    this.handOn(this.input).catch(() => {});
  }

  async close(): Promise<void> {
    this.input?.destroy();
    // If the thread has died, the call that met that has said so.
    await this.reader.close().catch(() => {});
    await Promise.all(this.pools.splice(0).map((pool) => pool.destroy()));
  }

  private async handOn(input: Readable): Promise<void> {
    try {
      for await (const bytes of input) await this.reader.addInput(bytes);
      await this.reader.endInput();
    } catch (error) {
      await this.reader.endInput(messageOf(error));
    }
  }

  private start(threads: number, concurrentTasksPerWorker: number): Thread {
    const { setup, vocabularies } = this;
    if (this.isLocal) return new DataTasks(setup, vocabularies);
    const module = new URL('data-worker.js', import.meta.url);
    const pool = new ThreadPool<typeof DataWorker>('A data thread', module, threads, {
      workerData: { setup, recipes: vocabularies.map((vocabulary) => vocabulary.recipe()) },
      concurrentTasksPerWorker,
      // A thread's end closes the files that it has open. But it would close a named pipe for a second
      // time, after the pipe's socket has, and by then the descriptor may be another file's.
      trackUnmanagedFds: [...setup.files.paths, ...(setup.general?.paths ?? [])].every(
        (path) => isStandardInput(path) || !isReadOnce(path),
      ),
    });
    this.pools.push(pool);
    return pool.call;
  }

  private tasksOf(thread: Thread): Tasks {
    return remoteOf(async (name, args) => {
      const { value, fault, log } = await thread.perform(name, ...args);
      for (const [level, message] of log) this.logger[level](message);
      if (fault) throw new (fault.hasCorpusChanged ? CorpusChanged : Error)(fault.message);
      return value;
    });
  }
}

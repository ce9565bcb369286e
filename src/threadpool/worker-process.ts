import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { inContext } from '../common/errors.js';
import { unlessAborted } from '../common/signals.js';
import { connect, invoke, type Remote, remoteOf } from './remote.js';

/** The descriptors that the process has for the two files that it is given. */
export const SHARED_DESCRIPTORS = [4, 5];

/** Where Node, V8, TensorFlow or the loader says why a process dies. */
const FATAL_LINE = /^(\w*Error\b|FATAL |(\S+ \S+: )?F\d* |.*error while loading).*/m;

/** A process that runs the exported functions of one module. It ends with its parent. */
export class WorkerProcess<Module extends object> {
  readonly call: Remote<Module>;
  private readonly child: ChildProcess;
  private readonly ended: Promise<unknown>;

  constructor(
    /** What errors call this process. */
    label: string,
    module: URL,
    env: NodeJS.ProcessEnv,
    sharedFiles: number[] = [],
  ) {
    this.child = fork(new URL('process-host.js', import.meta.url), [module.href], {
      env,
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc', ...sharedFiles],
    });
    // Libraries are talkative there, so it is shown only if the process dies.
    let lastWords = '';
    this.child.stderr!.on('data', (data) => (lastWords = `${lastWords}${data}`.slice(-8000)));
    const alive = new AbortController();
    this.ended = once(alive.signal, 'abort');
    this.child.on('error', (error) => alive.abort(error));
    this.child.on('close', (status, signal) => {
      const said = signal === 'SIGKILL' ? undefined : FATAL_LINE.exec(lastWords)?.[0];
      const message = `it ended with ${signal ?? `status ${status}`}${said ? `: ${said}` : ''}`;
      alive.abort(new Error(message, { cause: new Error(lastWords) }));
    });
    const connection = connect<Module>(
      {},
      // If this fails the process has ended, and that says why.
      (message) => this.child.send(message as object, () => {}),
      (listener) => this.child.on('message', listener),
    );
    this.call = remoteOf((name, args) =>
      unlessAborted(invoke(connection, name, args), alive.signal).catch((error: unknown) => {
        throw inContext(`${label} failed`, error);
      }),
    );
  }

  /** Ends it at once. Its open calls are rejected. */
  async destroy(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.ended;
  }
}

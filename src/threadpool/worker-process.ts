import { type ChildProcess, fork } from 'node:child_process';
import { inContext } from '../common/errors.js';
import { unlessAborted } from '../common/signals.js';
import { connect, invoke, type Remote, remoteOf, type Worker } from './remote.js';

/** The descriptors that the process has for the two files that it is given. */
export const SHARED_DESCRIPTORS = [4, 5];

/** Where Node, V8, TensorFlow or the loader says why a process dies. */
const FATAL_LINE = /^(\w*Error\b|FATAL |(\S+ \S+: )?F\d* |.*error while loading).*/m;

/** A process that runs the exported functions of one module. It ends with its parent. */
export class WorkerProcess<Module extends object> implements Worker<Module> {
  readonly call: Remote<Module>;
  private readonly child: ChildProcess;
  private readonly ended: Promise<Error>;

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
    this.ended = new Promise<Error>((resolve) => {
      this.child.on('error', resolve).on('close', (status, signal) => {
        const said = signal === 'SIGKILL' ? '' : (FATAL_LINE.exec(lastWords)?.[0] ?? '');
        resolve(
          new Error(`it ended with ${signal ?? `status ${status}`}${said ? `: ${said}` : ''}`, {
            cause: new Error(lastWords),
          }),
        );
      });
    });
    const connection = connect<Module>(
      {},
      // If this fails the process has ended, and that says why.
      (message) => this.child.send(message as object, () => {}),
      (listener) => this.child.on('message', listener),
    );
    const alive = new AbortController();
    void this.ended.then((error) => alive.abort(error));
    this.call = remoteOf((name, args) =>
      unlessAborted(invoke(connection, name, args), alive.signal).catch((error: unknown) => {
        throw inContext(`${label} failed`, error);
      }),
    );
  }

  async destroy(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.ended;
  }
}

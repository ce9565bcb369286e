import { type ChildProcess, fork } from 'node:child_process';
import { inContext } from '../common/errors.js';
import type { Tasks, Worker } from './pool.js';
import type { Call, Reply } from './process-host.js';

/** The descriptors that the process has for the two files that it is given. */
export const SHARED_DESCRIPTORS = [4, 5];

/** Where Node, V8, TensorFlow or the loader says why a process dies. */
const FATAL_LINE = /^(\w*Error\b|FATAL |(\S+ \S+: )?F\d* |.*error while loading).*/m;

/** A process that runs the exported functions of one module, one call at a time. It ends with its parent. */
export class WorkerProcess<Module extends Tasks<Module>> implements Worker<Module> {
  private readonly child: ChildProcess;
  private readonly ended: Promise<Error>;
  private settle?: (reply: Reply) => void;
  private death?: Error;

  constructor(
    /** What errors call this process. */
    private readonly label: string,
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
    this.child.on('message', (reply: Reply) => this.settle?.(reply));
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
    void this.ended.then((error) => {
      this.death = error;
      this.settle?.({ error });
    });
  }

  async run<Name extends keyof Module & string>(
    name: Name,
    message: Parameters<Module[Name]>[0],
  ): Promise<Awaited<ReturnType<Module[Name]>>> {
    const reply: Reply = this.death
      ? { error: this.death }
      : await new Promise((resolve) => {
          this.settle = resolve;
          // If this fails the process has ended, and that says why.
          this.child.send({ name, message } satisfies Call, () => {});
        });
    if ('error' in reply) throw inContext(`${this.label} failed`, reply.error);
    return reply.result as Awaited<ReturnType<Module[Name]>>;
  }

  async destroy(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.ended;
  }
}

// A user's module may leave a timer, a connection, a thread or a process behind. None may hold up the exit.
import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { setTimeout } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';

/** What is left behind has this long to end by itself. */
const LINGERING_MILLISECONDS = 1000;
const TERMINATING_MILLISECONDS = 30_000;

/** Runs a command, and ends the process with the status that it returns. */
export async function exitAfter(command: () => Promise<number>): Promise<void> {
  const threads = new Set<Worker>();
  const children = new Set<ChildProcess>();
  process.on('worker', (thread) => threads.add(thread.on('exit', () => threads.delete(thread))));
  subscribe('child_process', (message) => {
    const { process: child } = message as { process: ChildProcess };
    children.add(child.on('exit', () => children.delete(child)));
  });
  process.on('exit', () => children.forEach((child) => child.pid && child.kill()));

  process.exitCode = await command();
  void setTimeout(LINGERING_MILLISECONDS, undefined, { ref: false }).then(async () => {
    // A slow reader of a pipe may not have taken all the output yet.
    for (const stream of [process.stdout, process.stderr])
      await new Promise((flushed) => stream.write('', flushed));
    const ended = Promise.allSettled([...threads].map((thread) => thread.terminate()));
    if (await Promise.race([ended, setTimeout(TERMINATING_MILLISECONDS)])) process.exit();
    // An exit would wait for ever for a thread that is stuck in compiled code.
    process.kill(process.pid, 'SIGKILL');
  });
}

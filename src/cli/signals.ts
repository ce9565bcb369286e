import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import type { Logger } from 'pino';
import type { Values } from '../config/option.js';
import { onNpmShellEnd } from './npm-shell.js';
import type { signalOptions } from './options.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A repeat within this time is the same request: npm passes on a Ctrl-C that the terminal has sent here too. */
const REPEAT_MILLISECONDS = 1000;

const statusAfter = (name: NodeJS.Signals): number => 128 + constants.signals[name];

/** Runs the 'exit' listeners and dies of the signal. `process.exit` would wait for threads in compiled code. */
function exitAtOnce(name: NodeJS.Signals): void {
  try {
    process.emit('exit', statusAfter(name));
  } finally {
    process.removeAllListeners(name).kill(process.pid, name);
  }
}

/**
 * Runs `work`, which Ctrl-C, SIGTERM or the closing of its terminal asks to stop. If it did stop,
 * returns that exit status. `lastStep` is what a second signal would skip.
 */
export async function untilSignal(
  { sigterm }: Values<typeof signalOptions>,
  logger: Logger,
  work: (signal: AbortSignal) => Promise<{ interrupted: boolean }>,
  lastStep = 'saving',
): Promise<number> {
  // Node undoes nohup's ignoring of SIGHUP as it starts. What still shows is that no stream is a terminal.
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  // As it exits, Node restores each open terminal's settings, and aborts if that terminal is gone.
  process.once('exit', () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
  const stopping = new AbortController();
  // Unless a signal comes here, it was another rank's that stopped the run.
  let status = statusAfter('SIGTERM');
  let isPastRepeats = false;

  function stop(name: NodeJS.Signals): void {
    if (stopping.signal.aborted) return;
    status = statusAfter(name);
    // The immediate lets a repeat go first that has waited for a busy main thread.
    setTimeout(() => setImmediate(() => (isPastRepeats = true)), REPEAT_MILLISECONDS).unref();
    logger.info(`Stopping at ${name}. A second signal exits at once, without ${lastStep}`);
    stopping.abort();
  }
  function handle(name: NodeJS.Signals): void {
    // The same signal may have ended npm's shell.
    stopWatchingShell();
    if (name === 'SIGHUP') {
      if (terminals.length > 0) stop(name);
    } else if (isPastRepeats || (name === 'SIGTERM' && sigterm === 'exit-immediately')) {
      exitAtOnce(name);
    } else stop(name);
  }

  const stopWatchingShell = onNpmShellEnd(() => handle('SIGTERM'));
  for (const name of SIGNALS) process.on(name, handle);
  try {
    return (await work(stopping.signal)).interrupted ? status : 0;
  } finally {
    stopWatchingShell();
    for (const name of SIGNALS) process.off(name, handle);
  }
}

import { constants } from 'node:os';
import type { Logger } from 'pino';
import { choice, type Values } from '../config/option.js';

export const signalOptions = {
  sigterm: choice(['save-and-exit', 'exit-immediately'], 'save-and-exit', 'What SIGTERM does'),
};

/** Runs `work`, which the first Ctrl-C or SIGTERM asks to stop. If it did stop, returns that exit status. */
export async function untilSignal(
  { sigterm }: Values<typeof signalOptions>,
  logger: Logger,
  work: (signal: AbortSignal) => Promise<{ interrupted: boolean }>,
): Promise<number> {
  const names: NodeJS.Signals[] = sigterm === 'save-and-exit' ? ['SIGINT', 'SIGTERM'] : ['SIGINT'];
  const stopping = new AbortController();
  // Unless a signal comes here, it was another rank's that stopped the run.
  let status = 128 + constants.signals.SIGTERM;
  // With no handler left, a second signal ends the process at once, whatever its threads are doing.
  const stopListening = (): void => names.forEach((name) => process.off(name, stop));
  function stop(name: NodeJS.Signals): void {
    stopListening();
    status = 128 + constants.signals[name];
    logger.info(`Stopping at ${name}. A second signal exits at once, without saving`);
    stopping.abort();
  }
  for (const name of names) process.on(name, stop);
  try {
    return (await work(stopping.signal)).interrupted ? status : 0;
  } finally {
    stopListening();
  }
}

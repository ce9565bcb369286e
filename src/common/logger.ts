import { type Logger, pino } from 'pino';

/** As much of a logger as a worker thread can stand in for. */
export type LineLogger = Record<'info' | 'warn', (message: string) => void>;

/** For callers that give no logger. */
export function silentLogger(): Logger {
  return pino({ enabled: false }, { write() {} });
}

/** Logs each message the first time that it is given. */
export function onlyOnce(logger: Logger): (message: string) => void {
  const seen = new Set<string>();
  return (message) => {
    if (!seen.has(message)) logger.info(message);
    seen.add(message);
  };
}

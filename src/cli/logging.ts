import { openSync, writeSync } from 'node:fs';
import { type Logger, pino } from 'pino';
import { inContext } from '../common/errors.js';
import { choice, flag, path, type Values } from '../config/option.js';

export const loggingOptions = {
  log: path('', 'Also append the log to this file'),
  'log-level': choice(['debug', 'info', 'warn', 'error', 'off'], 'info', 'What to log'),
  quiet: flag(false, 'Log only errors to standard error'),
};

type LoggingOptions = Values<typeof loggingOptions>;

function timestamp(time: number): string {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace('T', ' ');
}

export function formatLine(message: string, time = Date.now()): string {
  return `[${timestamp(time)}] ${message}\n`;
}

function openLog(file: string): number {
  try {
    return openSync(file, 'a');
  } catch (error) {
    throw inContext(`Cannot write the log ${file}`, error);
  }
}

/** A logger that writes Marian's plain lines. */
export function createLogger(options: LoggingOptions): Logger {
  const file = options.log ? openLog(options.log) : undefined;
  const level = options['log-level'] === 'off' ? 'error' : options['log-level'];
  const write = (json: string): void => {
    const record = JSON.parse(json) as { level: number; time: number; msg: string };
    const label = pino.levels.labels[record.level];
    const line = formatLine(label === 'warn' ? `[warn] ${record.msg}` : record.msg, record.time);
    if (!options.quiet || label === 'error') process.stderr.write(line);
    if (file !== undefined) writeSync(file, line);
  };
  return pino({ level, base: undefined }, { write });
}

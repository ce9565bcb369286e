import { openSync, writeSync } from 'node:fs';
import { type Logger, pino } from 'pino';
import yargs from 'yargs';
import { inContext, messageOf } from '../common/errors.js';
import { readConfigFile } from '../config/config-file.js';
import { filesNamedBy } from '../config/named-files.js';
import type { Raw } from '../config/resolve.js';
import type { FileUse } from '../io/file-uses.js';
import { type LoggingOptions, loggingOptions, validLogOptions } from './options.js';

export function logFiles(values: Raw): FileUse[] {
  const use = { access: 'append', contents: 'text' } as const;
  const accesses = { log: use, 'valid-log': use };
  return filesNamedBy({ ...loggingOptions, ...validLogOptions }, values, accesses);
}

/** Times as 2026-01-31 12:00:00, which is the Swedish way to write them. */
function clockFor(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat('sv', {
      dateStyle: 'short',
      timeStyle: 'medium',
      timeZone: timeZone || undefined,
    });
  } catch (error) {
    throw inContext('Option "log-time-zone"', error);
  }
}

/** Returns what appends a line. A log that can no longer be written is no reason to stop training. */
function openLog(
  file: string | undefined,
  warn: (message: string) => void,
): (line: string) => void {
  if (!file) return () => {};
  let descriptor: number;
  try {
    descriptor = openSync(file, 'a');
  } catch (error) {
    throw inContext(`Cannot write the log ${file}`, error);
  }
  let hasWarned = false;
  return (line) => {
    try {
      writeSync(descriptor, line);
    } catch (error) {
      if (!hasWarned) warn(`Cannot write the log ${file}: ${messageOf(error)}`);
      hasWarned = true;
    }
  };
}

/** What pino writes. Cost and validation lines have their numbers as further fields. */
interface Entry {
  level: number;
  time: number;
  msg: string;
}

function jsonLine({ level, time, msg, ...fields }: Entry): string {
  const label = pino.levels.labels[level];
  return `${JSON.stringify({ time: new Date(time), level: label, message: msg, ...fields })}\n`;
}

/** A logger that writes Marian's plain lines, or JSON. */
export function createLogger(options: LoggingOptions): Logger {
  const { warn, error } = pino.levels.values;
  const clock = clockFor(options['log-time-zone']);
  const plainLine = ({ level, time, msg }: Entry): string =>
    `[${clock.format(time)}] ${level === warn ? '[warn] ' : ''}${msg}\n`;
  const format = options['log-format'] === 'json' ? jsonLine : plainLine;
  const warnOnStderr = (msg: string): void => {
    process.stderr.write(format({ level: warn, time: Date.now(), msg }));
  };
  const toFile = openLog(options.log, warnOnStderr);
  const toValidFile = openLog(options['valid-log'], warnOnStderr);
  const write = (json: string): void => {
    const entry = JSON.parse(json) as Entry;
    const line = format(entry);
    if (!options.quiet || entry.level === error) process.stderr.write(line);
    toFile(line);
    if (entry.msg.startsWith('[valid]')) toValidFile(line);
  };
  // Marian's err, critical and off all become error: the error that ends a command is always shown.
  const threshold = options['log-level'] in pino.levels.values ? options['log-level'] : 'error';
  return pino({ level: threshold, base: undefined }, { write });
}

function formatInConfig(file: string | number): unknown {
  try {
    return readConfigFile(String(file))['log-format'];
  } catch {
    return undefined;
  }
}

/** The format that a command line asks for, even if its other options are wrong. */
export function formatAskedFor(args: string[]): LoggingOptions['log-format'] {
  const flags = yargs(args)
    .help(false)
    .version(false)
    .option('config', { type: 'array', alias: 'c' })
    .parseSync();
  const asked = [...(flags.config ?? []).map(formatInConfig), flags['log-format']].flat();
  return asked.findLast(Boolean) === 'json' ? 'json' : 'plain';
}

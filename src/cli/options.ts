// The options that only the command line has.
import { choice, count, flag, list, path, text, type Values } from '../config/option.js';

export const loggingOptions = {
  log: path('', 'Also append the log to this file'),
  'log-level': choice(
    ['trace', 'debug', 'info', 'warn', 'err', 'error', 'critical', 'off'],
    'info',
    'The least severe messages to log. debug adds stack traces. The error that ends a command is always shown',
  ),
  'log-format': choice(['plain', 'json'], 'plain', 'Log text, or JSON lines', { own: true }),
  'log-time-zone': text('', "The time zone of the log, such as UTC, instead of the system's"),
  quiet: flag(false, 'Log only errors to standard error. The file of --log still gets all'),
};

export const validLogOptions = {
  'valid-log': path('', 'Also append the results of validation to this file'),
};

export type LoggingOptions = Values<typeof loggingOptions> &
  Partial<Values<typeof validLogOptions>>;

export const dumpOptions = {
  'dump-config': choice(
    ['', 'false', 'full', 'minimal', 'expand'],
    '',
    'Print the options as YAML and exit: all of them (full, or no value), or only those given (minimal, expand)',
    { implicit: 'full' },
  ),
};

export const signalOptions = {
  sigterm: choice(['save-and-exit', 'exit-immediately'], 'save-and-exit', 'What SIGTERM does'),
};

export const outputOptions = {
  output: path('stdout', 'Where the result goes, gzipped if the name ends in .gz', { alias: 'o' }),
};

export const vocabOptions = {
  'max-size': count(0, 'Keep this many entries, the most frequent. 0 keeps all', { alias: 'm' }),
};

export const reportOptions = {
  logs: list(path('', "Logs of training: plain, JSON or Marian's, gzipped or not")),
  output: { ...outputOptions.output, default: 'report.html' },
};

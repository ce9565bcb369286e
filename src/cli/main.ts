import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import { VERSION } from '../common/version.js';
import { formatConfig } from '../config/config-file.js';
import type { Declarations } from '../config/option.js';
import { configOptions, defaultsOf, type Raw, resolveOptions } from '../config/resolve.js';
import { requireSeparateFiles } from '../io/file-uses.js';
import { launchedPlace } from '../mpi/launch.js';
import { RelayedError } from '../training/ranks/follower.js';
import { commands, declarationsOf } from './commands.js';
import { parseFlags } from './flags.js';
import { formatHelp } from './help.js';
import { createLogger, formatAskedFor, logFiles, loggingOptions } from './logging.js';
import { writeText } from './output.js';

const ERRORS_ONLY = { quiet: true, log: '', 'valid-log': '' };

function overview(): string {
  const rows = [...commands].map(([name, { summary }]) => `  ${name.padEnd(12)}${summary}\n`);
  const more = 'Run "graphgroup COMMAND --help" for its options.';
  return `Usage: graphgroup COMMAND [options]\n\nCommands:\n${rows.join('')}\n${more}\n`;
}

async function print(text: string): Promise<number> {
  await writeText([text]);
  return 0;
}

/** A config that gives the same options again. */
function formatDump(declarations: Declarations, options: Raw): string {
  const isSpent = (name: string): boolean =>
    name in configOptions || ['dump-config', 'task'].includes(name);
  return formatConfig(
    declarations,
    Object.fromEntries(Object.entries(options).filter(([name]) => !isSpent(name))),
  );
}

/** Runs a command line, and returns its exit status. */
export async function main(args: string[]): Promise<number> {
  const [name, ...words] = args;
  const wantsHelp = args.includes('--help') || args.includes('-h');
  if (args.includes('--version')) return print(`${VERSION}\n`);
  const command = commands.get(name);
  if (wantsHelp) return print(command ? formatHelp(name, command) : overview());
  if (!command) {
    process.stderr.write(`${name ? `Unknown command "${name}"\n\n` : ''}${overview()}`);
    return 1;
  }

  // Ctrl-C also ends a `tee` that reads the log, which must not keep a run from saving.
  process.stderr.on('error', () => {});
  // Of several ranks, only the first logs.
  const follower = name === 'train' && launchedPlace()?.rank;
  let logger: Logger | undefined;
  try {
    const declarations = declarationsOf(command);
    const flags = parseFlags(words, declarations, command.unsupported, command.positional);
    const options = resolveOptions(
      declarations,
      command.complete?.(flags) ?? flags,
      command.unsupported,
    );
    const dump = options.values['dump-config'];
    if (dump && dump !== 'false')
      return await print(
        formatDump(declarations, dump === 'full' ? options.values : options.given),
      );
    if (!follower) requireSeparateFiles([...command.files(options), ...logFiles(options.values)]);
    logger = createLogger({
      ...defaultsOf(loggingOptions),
      ...options.values,
      ...(follower && ERRORS_ONLY),
    });
    for (const note of options.notes) logger.info(note);
    return (await command.run(options, logger)) ?? 0;
  } catch (error) {
    if (error instanceof RelayedError) return 1;
    logger ??= createLogger({ ...defaultsOf(loggingOptions), 'log-format': formatAskedFor(words) });
    const where = follower ? `Rank ${follower} on ${hostname()}: ` : '';
    logger.error(`Error: ${where}${messageOf(error)}`);
    for (let cause = error; cause instanceof Error; cause = cause.cause) logger.debug(cause.stack);
    return 1;
  }
}

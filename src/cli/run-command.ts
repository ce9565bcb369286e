import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { messageOf, RelayedError } from '../common/errors.js';
import { formatConfig } from '../config/config-file.js';
import type { Declarations } from '../config/option.js';
import { configOptions, defaultsOf, type Raw, resolveOptions } from '../config/resolve.js';
import { requireSeparateFiles } from '../io/file-uses.js';
import { launchedPlace } from '../mpi/launch.js';
import { type Command, declarationsOf } from './commands.js';
import { parseFlags } from './flags.js';
import { createLogger, formatAskedFor, logFiles } from './logging.js';
import { loggingOptions } from './options.js';
import { writeText } from './output.js';

const ERRORS_ONLY = { quiet: true, log: '', 'valid-log': '' };

/** A config that gives the same options again. */
function formatDump(declarations: Declarations, options: Raw): string {
  const isSpent = (name: string): boolean =>
    name in configOptions || ['dump-config', 'task'].includes(name);
  return formatConfig(
    declarations,
    Object.fromEntries(Object.entries(options).filter(([name]) => !isSpent(name))),
  );
}

/** Checks the options and the files that they name, and only then runs the command. Returns the exit status. */
export async function runCommand(name: string, command: Command, words: string[]): Promise<number> {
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
      (await command.complete?.(flags)) ?? flags,
      command.unsupported,
    );
    const dump = options.values['dump-config'];
    if (dump && dump !== 'false') {
      await writeText([formatDump(declarations, dump === 'full' ? options.values : options.given)]);
      return 0;
    }
    if (!follower)
      requireSeparateFiles([...(await command.files(options)), ...logFiles(options.values)]);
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

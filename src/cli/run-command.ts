import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { messageOf, RelayedError } from '../common/errors.js';
import { filterKeys } from '../common/records.js';
import { formatConfig } from '../config/config-file.js';
import { configOptions, defaultsOf, resolveOptions } from '../config/resolve.js';
import { requireSeparateFiles } from '../io/file-uses.js';
import { launchedPlace } from '../mpi/launch.js';
import { type Command, declarationsOf } from './commands.js';
import { parseFlags } from './flags.js';
import { createLogger, formatAskedFor, logFiles } from './logging.js';
import { loggingOptions } from './options.js';
import { writeText } from './output.js';

const ERRORS_ONLY = { quiet: true, log: '', 'valid-log': '' };
/** These have done their work. Without them, a dump is a config that gives the same options again. */
const NOT_DUMPED = [...Object.keys(configOptions), 'dump-config', 'task'];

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
      const shown = dump === 'full' ? options.values : options.given;
      const config = filterKeys(shown, (option) => !NOT_DUMPED.includes(option));
      await writeText([formatConfig(declarations, config)]);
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

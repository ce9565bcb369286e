import { createRequire } from 'node:module';
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import type { Declarations } from '../config/option.js';
import { defaultsOf, resolveOptions } from '../config/resolve.js';
import { commands } from './commands.js';
import { parseFlags } from './flags.js';
import { formatHelp } from './help.js';
import { createLogger, loggingOptions } from './logging.js';

function overview(): string {
  const rows = [...commands].map(([name, { summary }]) => `  ${name.padEnd(12)}${summary}\n`);
  const more = 'Run "graphgroup COMMAND --help" for its options.';
  return `Usage: graphgroup COMMAND [options]\n\nCommands:\n${rows.join('')}\n${more}\n`;
}

function print(text: string): number {
  process.stdout.write(text);
  return 0;
}

/** Runs a command line, and returns its exit status. */
export async function main(args: string[]): Promise<number> {
  const [name, ...flags] = args;
  const wantsHelp = args.includes('--help') || args.includes('-h');
  if (args.includes('--version')) {
    return print(`${createRequire(import.meta.url)('../../package.json').version}\n`);
  }
  const command = commands.get(name);
  if (!command) {
    if (wantsHelp) return print(overview());
    process.stderr.write(`${name ? `Unknown command "${name}"\n\n` : ''}${overview()}`);
    return 1;
  }
  const sections = { ...command.sections, Logging: loggingOptions };
  if (wantsHelp) {
    return print(formatHelp(`graphgroup ${name} ${command.usage}`, command.summary, sections));
  }

  let logger: Logger = createLogger(defaultsOf(loggingOptions));
  try {
    const declarations: Declarations & typeof loggingOptions = Object.assign(
      {},
      ...Object.values(sections),
    );
    const options = resolveOptions(declarations, parseFlags(flags, sections));
    logger = createLogger(options.values);
    await command.run(options, logger);
    return 0;
  } catch (error) {
    logger.error(`Error: ${messageOf(error)}`);
    for (let cause = error; cause instanceof Error; cause = cause.cause) logger.debug(cause.stack);
    return 1;
  }
}

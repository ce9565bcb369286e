import { VERSION } from '../common/version.js';
import { commands } from './commands.js';
import { formatHelp } from './help.js';
import { writeText } from './output.js';

function overview(): string {
  const rows = [...commands].map(([name, { summary }]) => `  ${name.padEnd(12)}${summary}\n`);
  const more = 'Run "graphgroup COMMAND --help" for its options.';
  return `Usage: graphgroup COMMAND [options]\n\nCommands:\n${rows.join('')}\n${more}\n`;
}

async function print(text: string): Promise<number> {
  await writeText([text]);
  return 0;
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
  // The help needs neither yargs nor pino, which take as long to load as all the rest.
  const { runCommand } = await import('./run-command.js');
  return runCommand(name, command, words);
}

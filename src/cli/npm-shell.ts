// npx and "npm run" start a command as `sh -c SCRIPT`, and pass signals on to that shell alone.
// Where sh is dash it stays as the command's parent, and SIGTERM ends it without reaching the command.
import { existsSync, readFileSync } from 'node:fs';

const CHECK_MILLISECONDS = 200;
/** An & that is no part of && or 2>&1. A command in the background is meant to outlive its shell. */
const BACKGROUND = /(?<![&<>])&(?!&)/;

/** The variable alone does not tell, since all that a script starts inherits it. */
function isWaitingShell(pid: number): boolean {
  const script = process.env.npm_lifecycle_script;
  const file = `/proc/${pid}/cmdline`;
  if (!script || BACKGROUND.test(script) || !existsSync(file)) return false;
  const [, flag, command] = readFileSync(file, 'utf8').split('\0');
  return flag === '-c' && command.startsWith(script);
}

/** Calls `listener` if npm's shell ends while it waits for this process. Returns what stops the watch. */
export function onNpmShellEnd(listener: () => void): () => void {
  const shell = process.ppid;
  if (!isWaitingShell(shell)) return () => {};
  let hasEnded = false;
  const timer = setInterval(() => {
    // One check later, so that a signal that came to both processes is handled first.
    if (hasEnded) {
      clearInterval(timer);
      listener();
    }
    hasEnded = process.ppid !== shell;
  }, CHECK_MILLISECONDS).unref();
  return () => clearInterval(timer);
}

// What the setup scripts run.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Ends this process with a message.
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * Runs a program in a folder, and ends this process if it fails.
 * @param {string} cwd
 * @param {string} program
 * @param {string[]} args
 */
export function run(cwd, program, ...args) {
  try {
    execFileSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] });
  } catch (error) {
    const isMissing = /** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT';
    fail(isMissing ? `This needs ${program}, which is not on the path.` : `${program} failed.`);
  }
}

/**
 * @param {string} prefix
 * @param {string[]} packages
 */
export function installFromCondaForge(prefix, ...packages) {
  const action = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
  run('.', 'micromamba', action, '-q', '-y', '-p', prefix, '-c', 'conda-forge', ...packages);
}

// test/judges has the programs that judge exports, with packages of its own.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const inJudges = (name) => fileURLToPath(new URL(`../judges/${name}`, import.meta.url));

/** Skips the test unless these packages are installed there. */
export function requirePackages({ skip }, ...names) {
  const areInstalled = names.every((name) => existsSync(inJudges(`node_modules/${name}`)));
  skip(!areInstalled, 'run npm ci --ignore-scripts in test/judges');
}

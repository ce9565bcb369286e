import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const inJudges = (name) => fileURLToPath(new URL(`../judges/${name}`, import.meta.url));

/** Bergamot's WebAssembly engine. It gives the translations of each job, a { folder, lines, config }. */
export function bergamot({ skip }) {
  skip(!existsSync(inJudges('node_modules/@browsermt')), 'run "npm ci" in test/judges');
  return (...jobs) => {
    const options = { input: JSON.stringify(jobs), encoding: 'utf8', maxBuffer: 2 ** 28 };
    const printed = execFileSync(process.execPath, [inJudges('bergamot.js')], options);
    // The engine logs to the same stream.
    return JSON.parse(printed.trimEnd().split('\n').at(-1));
  };
}

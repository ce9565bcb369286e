import { execFileSync } from 'node:child_process';
import { inJudges, requirePackages } from './judges.js';

/** Bergamot's WebAssembly engine. It gives the translations of each job, a { folder, lines, config }. */
export function bergamot(context) {
  requirePackages(context, '@browsermt/bergamot-translator');
  return (...jobs) => {
    const options = { input: JSON.stringify(jobs), encoding: 'utf8', maxBuffer: 2 ** 28 };
    const printed = execFileSync(process.execPath, [inJudges('bergamot.js')], options);
    // The engine logs to the same stream.
    return JSON.parse(printed.trimEnd().split('\n').at(-1));
  };
}

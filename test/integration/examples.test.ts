import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { scratch } from '../support/files.js';

const EXAMPLES = new URL('../../examples/', import.meta.url);

const numbersAfter = (label, output) =>
  [...output.matchAll(new RegExp(`${label} ([\\d.]+)`, 'g'))].map(([, value]) => Number(value));

/** For each example, what shows in its output that it has learned. */
const CHECKS = {
  'custom-model'(output) {
    // Guessing gives 0.5.
    expect(numbersAfter('updates:', output)[0]).toBeGreaterThan(0.85);
  },
  translation(output) {
    expect(numbersAfter('bleu', output).at(-1)).toBeGreaterThan(90);
    expect(output).toMatch(/-> (one three two zero|four seven five four|nine two nine nine)$/m);
  },
  'validation-hook'(output) {
    expect(Math.max(...numbersAfter('exact-match', output))).toBeGreaterThanOrEqual(0.75);
    expect(numbersAfter('Stopped after', output)[0]).toBeLessThan(1000);
  },
};

// The web page trains nothing, and the platform tier opens it.
const PROGRAMS = readdirSync(EXAMPLES).filter((name) => name !== 'web');

test.for(PROGRAMS)('the example %s learns, and leaves no file', async (name) => {
  const { path } = scratch();
  const program = fileURLToPath(new URL(`${name}/train.js`, EXAMPLES));
  const { stdout } = await promisify(execFile)(process.execPath, [program], {
    cwd: path,
    env: { ...process.env, TMPDIR: path },
  });
  CHECKS[name](stdout);
  expect(readdirSync(path)).toEqual([]);
});

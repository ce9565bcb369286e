import { execFile } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { projectFile, scratch } from '../support/files.js';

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
const PROGRAMS = readdirSync(EXAMPLES).filter((name) => !['web', 'fit'].includes(name));

function run(program, folder) {
  const env = { ...process.env, TMPDIR: folder };
  return promisify(execFile)(process.execPath, [program], { cwd: folder, env });
}

test.for(PROGRAMS)('the example %s learns, and leaves no file', async (name) => {
  const { path } = scratch();
  const program = fileURLToPath(new URL(`${name}/train.js`, EXAMPLES));
  const { stdout } = await run(program, path);
  CHECKS[name](stdout);
  expect(readdirSync(path)).toEqual([]);
});

const FITTING = readdirSync(new URL('fit', EXAMPLES));

test.for(FITTING)('the example fit/%s learns, and leaves no file', async (name) => {
  const { path } = scratch();
  const { stdout, stderr } = await run(fileURLToPath(new URL(`fit/${name}`, EXAMPLES)), path);
  expect(numbersAfter('Accuracy:', stdout)[0]).toBeGreaterThan(0.8);
  expect(stderr).not.toContain('graphgroup');
  expect(readdirSync(path)).toEqual([]);
});

test.for(FITTING)(
  "without its import, and with tfjs's call, fit/%s is a tfjs program that learns",
  { tags: ['long'] },
  async (name) => {
    const program = projectFile(`examples/fit/${name}`)
      .replace(/^import .* from 'graphgroup';\n/m, '')
      .replace(/await (fit|fitDataset)\(model, /, 'await model.$1(');
    const folder = scratch({ 'plain.mjs': program });
    symlinkSync(fileURLToPath(new URL('../node_modules', EXAMPLES)), folder.at('node_modules'));
    const { stdout } = await run('plain.mjs', folder.path);
    expect(numbersAfter('Accuracy:', stdout)[0]).toBeGreaterThan(0.8);
  },
);

test("the README's program for fit is one of the examples", () => {
  const [, ...code] = projectFile('examples/fit/circle.js').split('\n');
  expect(projectFile('README.md')).toContain(code.join('\n'));
});

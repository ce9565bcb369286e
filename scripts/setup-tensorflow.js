// `npm run setup:tensorflow [-- cpu|cuda]`: makes the tensorflow backend work, in build/tensorflow.
//
// tfjs-node-gpu's own installer fetches a libtensorflow from 2022, which knows no GPU since Ampere.
// This compiles its binding against a current one from conda-forge instead.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { findGpus } from '#dist/backends/gpus.js';
import {
  BINDING,
  LIBRARY_FOLDER,
  PACKAGE,
  SETUP_FOLDER,
} from '#dist/backends/tensorflow/installation.js';

const require = createRequire(import.meta.url);
const LIBTENSORFLOW = '2.19.1';

/**
 * @param {string} program
 * @param {string[]} args
 */
function run(program, ...args) {
  try {
    execFileSync(program, args, { cwd: SETUP_FOLDER, stdio: ['ignore', 'ignore', 'inherit'] });
  } catch (error) {
    const isMissing = /** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT';
    console.error(
      isMissing ? `This needs ${program}, which is not on the path.` : `${program} failed.`,
    );
    process.exit(1);
  }
}

const build = process.argv[2] ?? (findGpus().length > 0 ? 'cuda' : 'cpu');
if (build !== 'cpu' && build !== 'cuda') {
  console.error('Usage: npm run setup:tensorflow [-- cpu|cuda]');
  process.exit(1);
}
mkdirSync(SETUP_FOLDER, { recursive: true });

console.error(`Installing libtensorflow ${LIBTENSORFLOW}, the ${build} build`);
const prefix = dirname(LIBRARY_FOLDER);
const action = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
run(
  'micromamba',
  action,
  '-q',
  '-y',
  '-p',
  prefix,
  '-c',
  'conda-forge',
  `libtensorflow=${LIBTENSORFLOW}=${build}*`,
);

console.error(`Installing ${PACKAGE}`);
const { version } = require('@tensorflow/tfjs-core/package.json');
writeFileSync(
  join(SETUP_FOLDER, 'package.json'),
  JSON.stringify({ private: true, dependencies: { [PACKAGE]: version } }),
);
run('npm', 'install', '--prefix', SETUP_FOLDER, '--ignore-scripts', '--loglevel=error');

console.error('Compiling its binding');
const folder = join(SETUP_FOLDER, 'node_modules', PACKAGE);
const sources = readdirSync(join(folder, 'binding')).filter((name) => name.endsWith('.cc'));
mkdirSync(dirname(join(folder, BINDING)), { recursive: true });
// prettier-ignore
run(process.env.CXX ?? 'c++', '-std=c++17', '-O2', '-w', '-shared', '-fPIC', '-DNAPI_VERSION=8',
  `-I${require('node-api-headers').include_dir}`, `-I${join(prefix, 'include')}`,
  ...sources.map((name) => join(folder, 'binding', name)),
  `-L${LIBRARY_FOLDER}`, '-ltensorflow', '-o', join(folder, BINDING));
console.error('Done. "graphgroup doctor" checks it.');

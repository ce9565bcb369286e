// Lays out the GPU bundle in a folder: the clone's files, what is built from them, Node and packages.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const BUILT = [
  'dist',
  'build/portable.node',
  'build/avx2.node',
  'build/avx512.node',
  'build/fingerprint',
];

/** The product's packages, and those that the check's tests import, each with all that it needs. */
const PACKAGES = [
  '.prod',
  ...['vitest', 'yaml', 'fast-check'].flatMap((name) => [`#${name}`, `#${name} *`]),
];

/** What Node never loads from those packages, which is most of their bytes. */
const UNUSED = [
  /\.(map|d\.[cm]?ts)$/,
  /^node_modules\/(@types\/|lightningcss)/,
  /^node_modules\/@tensorflow\/[^/]+\/dist\/(?!tf-[a-z-]+\.node\.js$)/,
  /^node_modules\/.*-musl$/,
];

/**
 * @param {string} program
 * @param {string[]} args
 */
function outputOf(program, ...args) {
  return execFileSync(program, args, { cwd: ROOT, encoding: 'utf8', maxBuffer: Infinity });
}

/** Node's archives have it beside bin/, and its Linux packages in share/doc/. */
function findNodeLicence() {
  const prefix = dirname(dirname(realpathSync(process.execPath)));
  const licence = ['LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/node/LICENSE']
    .map((path) => join(prefix, path))
    .find((path) => existsSync(path) && readFileSync(path, 'utf8').startsWith('Node.js is'));
  if (licence) return licence;
  throw new Error(`${prefix} lacks Node's licence. Run this with a Node from nodejs.org`);
}

/** Throws unless this machine's Node and addons can go into a bundle. */
export function checkHost() {
  if (process.platform !== 'linux' || process.arch !== 'x64')
    throw new Error("The bundle takes this machine's Node and addons, so make it on x86-64 Linux");
  const { variables } = process.config;
  if (
    Object.entries(variables).some(
      ([name, value]) => name.startsWith('node_shared') && value === true,
    )
  )
    throw new Error(
      'This Node needs libraries that another machine may lack. Use one from nodejs.org',
    );
  if (!BUILT.every((path) => existsSync(join(ROOT, path))))
    throw new Error('The native kernels are not built. Install g++, then run: npm run build');
}

/**
 * @param {string} folder
 * @param {string} cudaAddon
 */
export function layOutBundle(folder, cudaAddon) {
  const copy = (/** @type {string} */ from, to = from) =>
    cpSync(resolve(ROOT, from), join(folder, to), {
      recursive: true,
      dereference: true,
      filter: (path) => !UNUSED.some((pattern) => pattern.test(relative(ROOT, path))),
    });

  copy(process.execPath, 'node/bin/node');
  copy(findNodeLicence(), 'node/LICENSE');
  copy('bundle/launchers/check.sh', 'check');
  copy('bundle/launchers/graphgroup.sh', 'graphgroup');
  copy(cudaAddon, 'build/cuda/cuda.node');
  // Only files that git tracks, so that no corpus or model that lies in the clone goes along.
  const tracked = outputOf('git', 'ls-files', '-z').split('\0').slice(0, -1);
  /** @type {{ location: string }[]} */
  const packages = JSON.parse(outputOf('npm', 'query', PACKAGES.join(', ')));
  const locations = packages.map(({ location }) => location).filter(Boolean);
  for (const path of [...tracked, ...BUILT, ...locations])
    if (existsSync(join(ROOT, path))) copy(path);
  outputOf('node_modules/.bin/tsc', '-p', 'bundle', '--outDir', join(folder, 'build'));
}

// Compiles the sources in native/ into addons, one for each instruction set.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const require = createRequire(import.meta.url);

export const SOURCE_FOLDER = fileURLToPath(new URL('../native', import.meta.url));
export const CUDA_SOURCE_FOLDER = join(SOURCE_FOLDER, 'cuda');

/** The flags of each build. `simd.h` reads the lanes of a vector and the number of registers. */
export const INSTRUCTION_SETS = {
  portable: ['-DGG_LANES=4', '-DGG_REGISTERS=16'],
  neon: ['-DGG_LANES=4', '-DGG_REGISTERS=32', '-DGG_NEON'],
  avx2: ['-DGG_LANES=8', '-DGG_REGISTERS=16', '-mavx2', '-mfma'],
  avx512: ['-DGG_LANES=16', '-DGG_REGISTERS=32', '-mavx512f', '-mavx512dq', '-mfma'],
};

const COMMON = ['-std=c++17', '-fPIC', '-fvisibility=hidden', '-Wall', '-Wextra'];
export const KERNEL = [
  ...COMMON,
  '-O3',
  '-ffp-contract=fast',
  '-fno-math-errno',
  '-fno-tree-vectorize',
];
export const BINDING = [
  ...COMMON,
  '-O1',
  '-DNAPI_VERSION=8',
  '-DNAPI_CPP_EXCEPTIONS',
  // A thread may be terminated inside a kernel, and then cannot be thrown to.
  '-DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
  `-I${require('node-api-headers').include_dir}`,
  `-I${dirname(require.resolve('node-addon-api'))}`,
];
export const LINK = [
  '-shared',
  ...(process.platform === 'darwin' ? ['-undefined', 'dynamic_lookup'] : []),
];

/** @param {string} folder */
export function filesOf(folder, ending = '') {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith(ending))
    .map(({ name }) => join(folder, name))
    .toSorted();
}

/**
 * A folder's sources as one translation unit, since most of the time goes into headers.
 * @param {string} folder
 * @param {string} ending
 */
export function oneUnit(folder, ending, except = '') {
  const [first, ...others] = filesOf(folder, ending).filter(
    (file) => file !== join(folder, except),
  );
  return [...others.flatMap((source) => ['-include', source]), first];
}

export function kernelSources() {
  return oneUnit(SOURCE_FOLDER, '.cc', 'binding.cc');
}

/**
 * Calls `build` unless it has filled `folder` from these same sources and settings.
 * @param {string} folder
 * @param {string[]} sources
 * @param {string} settings
 * @param {() => Promise<void>} build
 */
export async function buildUnlessCurrent(folder, sources, settings, build) {
  const hash = createHash('sha256').update(`${settings} ${process.platform} ${process.arch}`);
  for (const source of [new URL(import.meta.url), ...sources]) hash.update(readFileSync(source));
  const [stamp, current] = [join(folder, 'fingerprint'), hash.digest('hex')];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === current) return;
  mkdirSync(folder, { recursive: true });
  await build();
  writeFileSync(stamp, current);
}

/**
 * Runs the compiler once for each list of arguments, on all cores.
 * @param {string} compiler
 * @param {string[][]} commands
 */
export async function runAll(compiler, commands) {
  const remaining = commands.values();
  const lanes = Array.from({ length: availableParallelism() }, async () => {
    for (const args of remaining) await promisify(execFile)(compiler, args, { cwd: SOURCE_FOLDER });
  });
  const failure = (await Promise.allSettled(lanes)).find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

/**
 * Writes `NAME.node` into `folder` for each build.
 * @param {string} compiler
 * @param {Record<string, string[]>} builds
 * @param {string} folder
 */
export async function compileAddons(compiler, builds, folder) {
  const work = mkdtempSync(join(folder, 'objects-'));
  const [names, binding] = [Object.keys(builds), join(work, 'binding.o')];
  try {
    await runAll(compiler, [
      [...BINDING, '-c', 'binding.cc', '-o', binding],
      ...names.map((name) => [
        ...KERNEL,
        ...builds[name],
        '-c',
        ...kernelSources(),
        '-o',
        join(work, `${name}.o`),
      ]),
    ]);
    await runAll(
      compiler,
      names.map((name) => [...LINK, binding, join(work, `${name}.o`), '-o', join(work, name)]),
    );
    // Renaming leaves the old file intact for a run that has it loaded.
    for (const name of names) renameSync(join(work, name), join(folder, `${name}.node`));
  } finally {
    rmSync(work, { recursive: true });
  }
}

// Compiles the kernels into build/, one addon for each instruction set. It needs only a C++ compiler.
// Without one it says so and succeeds, because graphgroup still runs, slowly, on tfjs's CPU backend.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const require = createRequire(import.meta.url);
const sourceFolder = fileURLToPath(new URL('../native', import.meta.url));
const buildFolder = fileURLToPath(new URL('../build', import.meta.url));
const compiler = process.env.CXX ?? 'c++';
/** @param {string[]} args */
const compile = (...args) => promisify(execFile)(compiler, args, { cwd: sourceFolder });

const COMMON = ['-std=c++17', '-fPIC', '-fvisibility=hidden', '-Wall', '-Wextra'];
const KERNEL = [...COMMON, '-O3', '-ffp-contract=fast', '-fno-math-errno', '-fno-tree-vectorize'];
const BINDING = [
  ...COMMON,
  '-O1',
  '-DNAPI_VERSION=8',
  '-DNAPI_CPP_EXCEPTIONS',
  // A thread may be terminated inside a kernel, and then cannot be thrown to.
  '-DNODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
  `-I${require('node-api-headers').include_dir}`,
  `-I${dirname(require.resolve('node-addon-api'))}`,
];
const LINK = [
  '-shared',
  ...(process.platform === 'darwin' ? ['-undefined', 'dynamic_lookup'] : []),
];
const INSTRUCTION_SETS = {
  portable: [],
  ...(process.arch === 'x64' && { avx2: ['-mavx2', '-mfma'] }),
};

const files = readdirSync(sourceFolder).toSorted();
const kernels = files.filter((name) => name.endsWith('.cc') && name !== 'binding.cc');

function fingerprint() {
  const hash = createHash('sha256').update(`${compiler} ${process.platform} ${process.arch}`);
  hash.update(readFileSync(fileURLToPath(import.meta.url)));
  for (const name of files) hash.update(readFileSync(join(sourceFolder, name)));
  return hash.digest('hex');
}

/** @param {string} workFolder */
async function build(workFolder) {
  const binding = join(workFolder, 'binding.o');
  const bindingReady = compile(...BINDING, '-c', 'binding.cc', '-o', binding);
  const addons = Object.entries(INSTRUCTION_SETS).map(async ([name, flags]) => {
    const objects = kernels.map((source) => join(workFolder, `${name}-${source}.o`));
    for (const [i, source] of kernels.entries()) {
      await compile(...KERNEL, ...flags, '-c', source, '-o', objects[i]);
    }
    await bindingReady;
    const addon = join(workFolder, `${name}.node`);
    await compile(...LINK, binding, ...objects, '-o', addon);
    // Renaming leaves the old file intact for a run that has it loaded.
    renameSync(addon, join(buildFolder, `${name}.node`));
  });
  const results = await Promise.allSettled([bindingReady, ...addons]);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

const stamp = join(buildFolder, 'fingerprint');
const current = fingerprint();
if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== current) {
  mkdirSync(buildFolder, { recursive: true });
  const workFolder = mkdtempSync(join(buildFolder, 'objects-'));
  try {
    console.error('Compiling the native kernels');
    await build(workFolder);
    writeFileSync(stamp, current);
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    console.error(code === 'ENOENT' ? `No C++ compiler: "${compiler}" was not found.` : message);
    console.error('The native kernels were not built, so graphgroup will be slow.');
    console.error(`Install g++ or clang++, then run: node ${fileURLToPath(import.meta.url)}`);
    if (process.argv.includes('--required')) process.exitCode = 1;
  } finally {
    rmSync(workFolder, { recursive: true });
  }
}

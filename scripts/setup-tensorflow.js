// `npm run setup:tensorflow [-- cpu|cuda]`: makes the tensorflow backend work, in build/tensorflow.
//
// tfjs-node-gpu's own installer fetches a libtensorflow from 2022, which knows no GPU since Ampere.
// This compiles its binding against a current one from conda-forge instead.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { findGpus } from '#dist/backends/gpus.js';
import {
  BINDING,
  CONDA_FOLDER,
  LIBRARY_FOLDER,
  PACKAGE,
  SETUP_FOLDER,
} from '#dist/backends/tensorflow/installation.js';
import { fail, installFromCondaForge, run } from './tools.js';

const require = createRequire(import.meta.url);
const LIBTENSORFLOW = '2.19.1';

/** Only TensorFlow's Python package depends on all that it links, loads or runs on a GPU. */
// prettier-ignore
const CUDA_PACKAGES = ['cuda-nvcc-tools', 'cuda-cudart', 'cuda-cupti', 'cuda-nvrtc', 'cuda-nvtx', 'cudnn', 'libcublas',
  'libcufft', 'libcurand', 'libcusolver', 'libcusparse', 'libnvjitlink', 'nccl'];
/** If it cannot load one of these when it starts, it passes over all GPUs. */
const LOADED_LIBRARIES = ['cudart', 'cublas', 'cublasLt', 'cufft', 'cusolver', 'cusparse', 'cudnn'];

/**
 * The libraries that TensorFlow needs and would not find, apart from the driver's.
 * @param {string[]} loaded Those that it loads as it runs, which ldd cannot see.
 */
function missingLibraries(loaded) {
  const { stdout } = spawnSync('ldd', [join(LIBRARY_FOLDER, 'libtensorflow.so')], {
    encoding: 'utf8',
  });
  const linked = (stdout ?? '').match(/\S+(?= => not found)/g) ?? [];
  const files = readdirSync(LIBRARY_FOLDER);
  return [
    ...new Set(linked.filter((name) => !/^lib(cuda|nvidia-ml)\./.test(name))),
    ...loaded
      .map((name) => `lib${name}.so`)
      .filter((name) => !files.some((file) => file.startsWith(name))),
  ];
}

const build = process.argv[2] ?? (findGpus().length > 0 ? 'cuda' : 'cpu');
if (build !== 'cpu' && build !== 'cuda') fail(`Usage: node ${process.argv[1]} [cpu|cuda]`);
mkdirSync(SETUP_FOLDER, { recursive: true });

console.error(`Installing libtensorflow ${LIBTENSORFLOW}, the ${build} build`);
// conda offers the CUDA build only where it finds a driver, which a login node or an image's build lacks.
if (build === 'cuda' && findGpus().length === 0) process.env.CONDA_OVERRIDE_CUDA ??= '12.9';
const toolkit = build === 'cuda' ? CUDA_PACKAGES : [];
installFromCondaForge(CONDA_FOLDER, `libtensorflow=${LIBTENSORFLOW}=${build}*`, ...toolkit);
const missing = missingLibraries(build === 'cuda' ? LOADED_LIBRARIES : []);
if (missing.length > 0)
  fail(`TensorFlow lacks ${missing.join(', ')}. Remove ${CONDA_FOLDER}, and run this again.`);

console.error(`Installing ${PACKAGE}`);
const { version } = require('@tensorflow/tfjs-core/package.json');
writeFileSync(
  join(SETUP_FOLDER, 'package.json'),
  JSON.stringify({ private: true, dependencies: { [PACKAGE]: version } }),
);
run(
  SETUP_FOLDER,
  'npm',
  'install',
  '--prefix',
  SETUP_FOLDER,
  '--ignore-scripts',
  '--loglevel=error',
);

console.error('Compiling its binding');
const folder = join(SETUP_FOLDER, 'node_modules', PACKAGE);
const sources = readdirSync(join(folder, 'binding')).filter((name) => name.endsWith('.cc'));
mkdirSync(dirname(join(folder, BINDING)), { recursive: true });
// prettier-ignore
run(SETUP_FOLDER, process.env.CXX ?? 'c++', '-std=c++17', '-O2', '-w', '-shared', '-fPIC', '-DNAPI_VERSION=8',
  `-I${require('node-api-headers').include_dir}`, `-I${join(CONDA_FOLDER, 'include')}`,
  ...sources.map((name) => join(folder, 'binding', name)),
  `-L${LIBRARY_FOLDER}`, '-ltensorflow', '-o', join(folder, BINDING));
console.error('Done. "graphgroup doctor" checks it.');

// `npm run setup:cuda`: compiles the cuda backend into build/cuda.
//
// The toolkit is the one in CUDA_HOME, or else conda-forge's. Its runtime is linked in, and cuBLAS is
// loaded from where it lies.
import { existsSync, mkdirSync, realpathSync, renameSync } from 'node:fs';
import { machine as processor } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { CUDA_ADDON, CUDA_FOLDER } from '#dist/backends/cuda/addon.js';
import { BINDING, CUDA_SOURCE_FOLDER, oneUnit } from './compile.js';
import {
  chooseArchitectures,
  describeMachine,
  gencodeFlags,
  toolkitVersion,
} from './cuda-targets.js';
import { fail, installFromCondaForge, run } from './tools.js';

/**
 * @typedef {object} Toolkit
 * @property {string} folder
 * @property {string} compiler For the host's code.
 * @property {string[]} linking What that compiler needs to link an addon.
 */

/**
 * A toolkit accepts only the compilers and glibc headers of its time, so it gets its own.
 * @param {string} version
 * @returns {Toolkit}
 */
function installToolkit(version) {
  const folder = join(CUDA_FOLDER, 'conda');
  const platform = processor() === 'x86_64' ? 'linux-64' : `linux-${processor()}`;
  console.error(`Installing CUDA ${version}, cuBLAS and a C++ compiler`);
  // prettier-ignore
  installFromCondaForge(folder, `cuda-version=${version}`, 'cuda-nvcc-impl', 'cuda-cudart-dev',
    'cuda-cudart-static', 'libcublas-dev', `gxx_impl_${platform}=13`, `sysroot_${platform}=2.28`);
  return {
    folder,
    compiler: join(folder, `bin/${processor()}-conda-linux-gnu-g++`),
    // Node has loaded the system's libstdc++ already, which may be older than this compiler's.
    linking: ['-Xcompiler=-static-libstdc++,-static-libgcc', '-Xlinker=--exclude-libs,ALL'],
  };
}

/** @param {number[]} architectures */
const namesOf = (architectures) => architectures.map((each) => `sm_${each}`).join(', ');

const { CUDA_HOME, CXX, GRAPHGROUP_CUDA_VERSION } = process.env;
const machine = describeMachine();
if (machine.driver === undefined) {
  console.error('nvidia-smi finds no driver, so this build is for any GPU from Turing (sm_75) on.');
} else if (machine.driver < 12 && !CUDA_HOME) {
  fail(`The driver runs only CUDA ${machine.driver}. Install NVIDIA's driver 525 or a later one.`);
}

mkdirSync(CUDA_FOLDER, { recursive: true });
const toolkit = CUDA_HOME
  ? { folder: resolve(CUDA_HOME), compiler: CXX ?? 'c++', linking: [] }
  : installToolkit(GRAPHGROUP_CUDA_VERSION || toolkitVersion(machine));
const nvccPath = join(toolkit.folder, 'bin/nvcc');
const cublas =
  ['lib', 'lib64'].map((lib) => join(toolkit.folder, lib, 'libcublas.so')).find(existsSync) ??
  fail(`${toolkit.folder} has no cuBLAS. Without CUDA_HOME, a whole toolkit is installed.`);

const { built, tooOld } = chooseArchitectures(nvccPath, machine);
const remedy = 'Without CUDA_HOME and GRAPHGROUP_CUDA_VERSION, a toolkit is chosen for the GPUs.';
if (built.length === 0) fail(`${nvccPath} is missing, or too old. ${remedy}`);
if (tooOld.length > 0)
  console.error(`This toolkit cannot compile for ${namesOf(tooOld)}, which is left out. ${remedy}`);
console.error(`Compiling the kernels for ${namesOf(built)}, and as PTX for later GPUs`);

const kernels = join(CUDA_FOLDER, 'kernels.o');
const unfinished = `${CUDA_ADDON}.part`;
const nvcc = (/** @type {string[]} */ ...args) =>
  // prettier-ignore
  run(CUDA_SOURCE_FOLDER, nvccPath, '-ccbin', toolkit.compiler, '-DGG_CUDA', '-Wno-deprecated-gpu-targets',
    ...gencodeFlags(built), ...args);
// prettier-ignore
nvcc('-std=c++17', '-O3', '--extended-lambda', '--threads=0', '-Xcompiler=-fPIC,-fvisibility=hidden', '-c',
  ...oneUnit(CUDA_SOURCE_FOLDER, '.cu'), '-o', kernels);
const libraries = dirname(realpathSync(cublas));
// Node unloads an addon with the last thread that used it, which CUDA's runtime does not survive.
// prettier-ignore
nvcc(...BINDING.map((flag) => (/^-[fW]/.test(flag) ? `-Xcompiler=${flag}` : flag)), '-shared', 'binding.cc',
  'stream.cc', kernels, ...toolkit.linking, `-L${libraries}`, '-lcublas', `-Xlinker=-rpath,"${libraries}",-z,nodelete`,
  '-o', unfinished);
renameSync(unfinished, CUDA_ADDON);
console.error('Done. "graphgroup doctor" checks it.');

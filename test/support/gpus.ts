// Import this first. It points the process and its children at the emulated GPUs, or with TEST_GPU
// leaves them the real ones.
import { delimiter } from 'node:path';
import { EMULATED_FOLDER } from './build-emulation.js';

export const areReal = Boolean(process.env.TEST_GPU);

// cuBLAS then multiplies in full float32, so that the CPU's tolerances hold.
process.env.NVIDIA_TF32_OVERRIDE = '0';
if (!areReal) {
  process.env.GRAPHGROUP_CUDA_DIR = EMULATED_FOLDER;
  process.env.PATH = `${EMULATED_FOLDER}${delimiter}${process.env.PATH}`;
}

export const gpus = (await import('#dist/backends/gpus.js')).findGpus();
if (areReal && gpus.length === 0) throw new Error('TEST_GPU is set, but nvidia-smi lists no GPU');

export function needGpus({ skip }, count = 1) {
  skip(process.platform !== 'linux' || gpus.length < count, `it needs Linux and ${count} GPUs`);
}

/** For a test that reads the emulation's trace, or makes its memory small. */
export function needEmulation(context) {
  context.skip(areReal, 'it needs the emulated GPUs');
  needGpus(context);
}

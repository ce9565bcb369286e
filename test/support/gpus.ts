// Import this first. In the platform tier it points the process and its children at the emulated GPUs.
// `npm run check:gpu` leaves them the real ones, and the other tiers have none.
import { delimiter } from 'node:path';
import { inject } from 'vitest';

export const areReal = Boolean(inject('realGpus'));
const emulation = inject('cudaEmulation');

// cuBLAS then multiplies in full float32, so that the CPU's tolerances hold.
process.env.NVIDIA_TF32_OVERRIDE = '0';
if (emulation) {
  process.env.GRAPHGROUP_CUDA_DIR = emulation;
  process.env.PATH = `${emulation}${delimiter}${process.env.PATH}`;
}

export const gpus = areReal || emulation ? (await import('#dist/backends/gpus.js')).findGpus() : [];
if (areReal && gpus.length === 0) throw new Error('nvidia-smi lists no GPU to check');

export function needGpus({ skip }, count = 1) {
  skip(gpus.length === 0, 'the emulated GPUs need the platform tier, Linux and g++');
  skip(gpus.length < count, `it needs ${count} GPUs`);
}

/** For a test that reads the emulation's trace, or makes its memory small. */
export function needEmulation(context) {
  context.skip(areReal, 'it needs the emulated GPUs');
  needGpus(context);
}

// Before the platform tier: builds the cuda addon from the same sources, on cuda-emulation/ in place of CUDA.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as compile from '../../scripts/compile.js';
import { cachedBuild, findProgram } from './tools.js';

const EMULATION = fileURLToPath(new URL('../cuda-emulation', import.meta.url));

// It lists the GPUs in another order than CUDA does, as a real one may.
const NVIDIA_SMI = `#!/bin/sh
echo "0, GPU-00000000-0000-0000-0000-000000000001, 1024, Emulated GPU"
echo "1, GPU-00000000-0000-0000-0000-000000000000, 1024, Emulated GPU"
`;

async function buildEmulation(folder) {
  const { BINDING, CUDA_SOURCE_FOLDER, filesOf, oneUnit, runAll } = compile;
  const common = [...BINDING, '-DGG_CUDA', `-I${EMULATION}`];
  const units = {
    kernels: ['-O2', '-x', 'c++', ...oneUnit(CUDA_SOURCE_FOLDER, '.cu')],
    binding: oneUnit(CUDA_SOURCE_FOLDER, '.cc'),
    ...Object.fromEntries(
      filesOf(EMULATION, '.cc').map((file, i) => [`emulation-${i}`, ['-O3', file]]),
    ),
  };
  const objectOf = (name) => join(folder, `${name}.o`);
  const commands = Object.entries(units).map(([name, args]) => [
    ...common,
    '-c',
    ...args,
    '-o',
    objectOf(name),
  ]);
  await runAll('g++', commands);
  const objects = Object.keys(units).map(objectOf);
  await runAll('g++', [
    ['-shared', '-Wl,-z,nodelete', ...objects, '-o', join(folder, 'cuda.node')],
  ]);
  writeFileSync(join(folder, 'nvidia-smi'), NVIDIA_SMI, { mode: 0o755 });
}

export default async function setup(project) {
  if (process.platform !== 'linux' || !findProgram('g++')) return;
  const sources = [compile.CUDA_SOURCE_FOLDER, EMULATION].flatMap((each) => compile.filesOf(each));
  const inputs = [fileURLToPath(import.meta.url), ...sources];
  project.provide(
    'cudaEmulation',
    await cachedBuild('cuda-emulation', 'g++', inputs, buildEmulation),
  );
}

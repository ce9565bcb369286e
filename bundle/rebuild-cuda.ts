// Compiles the cuda addon with this machine's nvcc. scripts/setup-cuda.js wants a toolkit that has
// cuBLAS in it, so this puts one together from links, in the folder that is its argument.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '#dist/common/scripts.js';
import { cublasFolders, findNvcc, outputOf } from './cublas.js';
import { inRoot } from './paths.js';

interface Cublas {
  library: string;
  headers: string;
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function findCublas(major: string): Cublas | undefined {
  for (const folder of cublasFolders(major)) {
    // Debian's is in /usr/lib/x86_64-linux-gnu, two levels from its headers.
    const headers = ['../include', '../../include']
      .map((path) => join(folder, path))
      .find((path) => existsSync(join(path, 'cublas_v2.h')));
    if (headers) return { library: join(folder, `libcublas.so.${major}`), headers };
  }
  return undefined;
}

function assembleToolkit(toolkit: string, nvcc: string, { library, headers }: Cublas): void {
  const [bin, include, lib] = ['bin', 'include', 'lib'].map((name) => join(toolkit, name));
  for (const folder of [bin, include, lib]) mkdirSync(folder, { recursive: true });
  // The other headers there may be of another release than nvcc's own, and must not hide those.
  for (const name of readdirSync(headers).filter((each) => each.startsWith('cublas')))
    symlinkSync(join(headers, name), join(include, name));
  // A wheel has no library of this name, which is the one that the linker looks for.
  symlinkSync(library, join(lib, 'libcublas.so'));
  const command = `${shellWord(nvcc)} -I${shellWord(include)} -L${shellWord(lib)}`;
  writeFileSync(join(bin, 'nvcc'), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
}

const toolkit = process.argv[2];
const nvcc = findNvcc() ?? fail('There is no nvcc. Put it on the PATH, or set CUDA_HOME.');
const major =
  /release (\d+)\./.exec(outputOf(nvcc, '--version'))?.[1] ?? fail(`${nvcc} does not run.`);
const cublas =
  findCublas(major) ??
  fail(
    `${nvcc} needs cuBLAS ${major} with its headers, and none was found. Set CUDA_HOME to a toolkit ` +
      `that has it, or TORCH_PYTHON to a Python whose PyTorch is built for CUDA ${major}.`,
  );
console.log(`Compiling with ${nvcc} and ${cublas.library}`);
assembleToolkit(toolkit, nvcc, cublas);
const { status } = spawnSync(process.execPath, [inRoot('scripts/setup-cuda.js')], {
  env: { ...process.env, CUDA_HOME: toolkit },
  stdio: 'inherit',
});
process.exitCode = status ?? 1;

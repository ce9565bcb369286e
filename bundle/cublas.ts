// Finds CUDA's compiler and cuBLAS, which a machine may have only in PyTorch's wheels.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { TORCH_PYTHON } from '../bench/commands.js';

const USUAL_TOOLKIT = '/usr/local/cuda';

/** What a program prints, or nothing if it is missing or fails. */
export function outputOf(program: string, ...args: string[]): string {
  const options = { encoding: 'utf8', timeout: 10_000, killSignal: 'SIGKILL' } as const;
  const { stdout, status } = spawnSync(program, args, options);
  return status === 0 ? stdout : '';
}

function foldersIn(variable: string): string[] {
  const folders = process.env[variable]?.split(delimiter) ?? [];
  return folders.filter(Boolean).map((folder) => resolve(folder));
}

export function findNvcc(): string | undefined {
  const folders = [
    ...foldersIn('CUDA_HOME').map((toolkit) => join(toolkit, 'bin')),
    ...foldersIn('PATH'),
    join(USUAL_TOOLKIT, 'bin'),
  ];
  return folders.map((folder) => join(folder, 'nvcc')).find(existsSync);
}

/** The major version of cuBLAS that an addon is linked against, if it is there and needs one. */
export function cublasNeededBy(addon: string): string | undefined {
  if (!existsSync(addon)) return undefined;
  return /\0libcublas\.so\.(\d+)\0/.exec(readFileSync(addon, 'latin1'))?.[1];
}

/** A generator, so that no program is asked once an earlier folder will do. */
function* libraryFolders(major: string): Generator<string> {
  yield* foldersIn('LD_LIBRARY_PATH');

  const nvcc = findNvcc();
  const toolkits = [
    ...(nvcc ? [dirname(dirname(nvcc))] : []),
    ...foldersIn('CUDA_HOME'),
    ...foldersIn('CONDA_PREFIX'),
    USUAL_TOOLKIT,
    `${USUAL_TOOLKIT}-${major}`,
  ];
  for (const toolkit of toolkits)
    yield* ['targets/x86_64-linux/lib', 'lib64', 'lib'].map((folder) => join(toolkit, folder));

  // CUDA 13's wheels share a folder, and CUDA 12's have one each. Importing torch would take seconds.
  const modulePath = outputOf(TORCH_PYTHON, '-c', 'import sys; print(*sys.path, sep="\\n")');
  for (const packages of modulePath.split('\n').filter(Boolean))
    yield* [`cu${major}`, 'cublas'].map((wheel) => join(packages, 'nvidia', wheel, 'lib'));

  for (const [, library] of outputOf('/sbin/ldconfig', '-p').matchAll(/libcublas\.so.* => (.*)/g))
    yield dirname(library);
}

/** The folders that hold cuBLAS of this major version, the likeliest first. */
export function* cublasFolders(major: string): Generator<string, undefined> {
  const libraries = [`libcublas.so.${major}`, `libcublasLt.so.${major}`];
  for (const folder of libraryFolders(major))
    if (libraries.every((library) => existsSync(join(folder, library)))) yield folder;
}

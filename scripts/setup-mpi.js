// `npm run setup:mpi`: compiles the addon for several machines into build/mpi, with the system's MPI.
import { spawnSync } from 'node:child_process';
import { mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MPI_ADDON } from '#dist/mpi/addon.js';
import { BINDING, LINK, SOURCE_FOLDER } from './compile.js';
import { run } from './tools.js';

const compiler = process.env.MPICXX ?? 'mpicxx';
if (spawnSync(compiler, ['--version']).error) {
  console.error(`"${compiler}" was not found. Install Open MPI, or load its module.`);
  console.error('On Debian and Ubuntu: apt-get install openmpi-bin libopenmpi-dev');
  process.exit(1);
}

const unfinished = `${MPI_ADDON}.part`;
mkdirSync(dirname(MPI_ADDON), { recursive: true });
// prettier-ignore
run(join(SOURCE_FOLDER, 'mpi'), compiler, ...BINDING, ...LINK, '-DOMPI_SKIP_MPICXX', '-pthread', 'binding.cc',
  '-o', unfinished);
renameSync(unfinished, MPI_ADDON);
console.error('Done. "mpirun -n 2 --bind-to none graphgroup train ..." now trains on two ranks.');

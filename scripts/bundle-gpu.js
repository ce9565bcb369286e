// `npm run bundle:gpu [-- ARCHIVE]`: packs graphgroup for a machine with CUDA but no Node and no network.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '#dist/common/errors.js';
import { checkHost, layOutBundle } from './bundle-contents.js';

const NAME = 'graphgroup-gpu';
const MOST_MEBIBYTES = 40;
/** Most of the bytes are machine code, which packs better after the x86 filter. */
const COMPRESSOR = 'xz --threads=1 --x86 --lzma2=preset=9';

/** That of PyTorch's usual wheels, whose cuBLAS may be the only one on a machine. */
const CUDA_VERSION = '13.0';

/** @param {string} path */
function inClone(path) {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

/** In a folder of its own, since this machine's addon may be for another CUDA. Returns the addon. */
function compileCudaAddon() {
  const folder = inClone('build/cuda-for-bundle');
  const env = {
    GRAPHGROUP_CUDA_VERSION: CUDA_VERSION,
    ...process.env,
    GRAPHGROUP_CUDA_DIR: folder,
  };
  execFileSync(process.execPath, [inClone('scripts/setup-cuda.js')], { env, stdio: 'inherit' });
  return join(folder, 'cuda.node');
}

/** @param {string} archive */
function writeBundle(archive) {
  checkHost();
  mkdirSync(dirname(archive), { recursive: true });
  // An older bundle must not pass for this one if this one fails.
  rmSync(archive, { force: true });
  const cudaAddon = compileCudaAddon();
  const work = mkdtempSync(`${archive}.part-`);
  try {
    layOutBundle(join(work, NAME), cudaAddon);
    console.error('Compressing, which takes a minute or two');
    const flags = ['--sort=name', '--owner=0', '--group=0', '--numeric-owner'];
    execFileSync('tar', ['-I', COMPRESSOR, ...flags, '-cf', 'archive', NAME], { cwd: work });
    const mebibytes = statSync(join(work, 'archive')).size / 2 ** 20;
    const size = `${mebibytes.toFixed(1)} MiB`;
    if (mebibytes > MOST_MEBIBYTES)
      throw new Error(`The bundle would be ${size}, and may be at most ${MOST_MEBIBYTES}`);
    renameSync(join(work, 'archive'), archive);
    console.error(`Wrote ${archive} (${size})`);
  } finally {
    rmSync(work, { recursive: true });
  }
}

try {
  writeBundle(resolve(process.argv[2] ?? inClone(`build/${NAME}.tar.xz`)));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}

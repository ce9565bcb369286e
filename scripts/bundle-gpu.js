// `npm run bundle:gpu [-- ARCHIVE]`: packs graphgroup for a machine with CUDA but no Node and no network.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '#dist/common/errors.js';
import { layOutBundle } from './bundle-contents.js';

const NAME = 'graphgroup-gpu';
const MOST_MEBIBYTES = 40;
/** Most of the bytes are machine code, which packs better after the x86 filter. */
const COMPRESSOR = 'xz --threads=1 --x86 --lzma2=preset=9';

/** @param {string} archive */
function writeBundle(archive) {
  mkdirSync(dirname(archive), { recursive: true });
  // An older bundle must not pass for this one if this one fails.
  rmSync(archive, { force: true });
  const work = mkdtempSync(`${archive}.part-`);
  try {
    layOutBundle(join(work, NAME));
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

const usual = fileURLToPath(new URL(`../build/${NAME}.tar.xz`, import.meta.url));
try {
  writeBundle(resolve(process.argv[2] ?? usual));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}

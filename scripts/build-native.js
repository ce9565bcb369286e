// Builds the addons for this machine's architecture into build/. It needs only a C++ compiler.
// Without one it says so and succeeds, because graphgroup still runs, slowly, on tfjs's CPU backend.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileAddons, INSTRUCTION_SETS, SOURCE_FOLDER } from './compile.js';

const folder = fileURLToPath(new URL('../build', import.meta.url));
const compiler = process.env.CXX ?? 'c++';
const { portable, avx2, avx512, neon } = INSTRUCTION_SETS;
const builds = {
  portable,
  ...(process.arch === 'x64' && { avx2, avx512 }),
  ...(process.arch === 'arm64' && { neon }),
};

function fingerprint() {
  const hash = createHash('sha256').update(`${compiler} ${process.platform} ${process.arch}`);
  hash.update(readFileSync(new URL('compile.js', import.meta.url)));
  for (const name of readdirSync(SOURCE_FOLDER).toSorted())
    hash.update(readFileSync(join(SOURCE_FOLDER, name)));
  return hash.digest('hex');
}

const [stamp, current] = [join(folder, 'fingerprint'), fingerprint()];
if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== current) {
  try {
    console.error('Compiling the native kernels');
    await compileAddons(compiler, builds, folder);
    writeFileSync(stamp, current);
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    console.error(code === 'ENOENT' ? `No C++ compiler: "${compiler}" was not found.` : message);
    console.error('The native kernels were not built, so graphgroup will be slow.');
    console.error(`Install g++ or clang++, then run: node ${fileURLToPath(import.meta.url)}`);
    if (process.argv.includes('--required')) process.exitCode = 1;
  }
}

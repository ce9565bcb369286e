// Builds the addons for this machine's architecture into build/. It needs only a C++ compiler.
// Without one it says so and succeeds, because graphgroup still runs, slowly, on tfjs's CPU backend.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import {
  buildUnlessCurrent,
  compileAddons,
  filesOf,
  INSTRUCTION_SETS,
  SOURCE_FOLDER,
} from './compile.js';

// To install from a git URL, npm first installs in a clone, with this set, and keeps nothing of build/.
if (process.env['_PACOTE_NO_PREPARE_']) process.exit();

const folder = fileURLToPath(new URL('../build', import.meta.url));
const compiler = process.env.CXX ?? 'c++';
const { portable, avx2, avx512, neon } = INSTRUCTION_SETS;

/** A new compiler may be paired with an older assembler, which would fail the whole build. */
function amxFlags() {
  const args = ['-x', 'c++', '-c', '-', '-o', '/dev/null'];
  const { status } = spawnSync(compiler, args, { input: 'asm("tilerelease");' });
  return status === 0 ? [] : ['-DGG_ASSEMBLER_LACKS_AMX'];
}

function x64Builds() {
  const flags = amxFlags();
  return { avx2: [...avx2, ...flags], avx512: [...avx512, ...flags] };
}

const builds = () => ({
  portable,
  ...(process.arch === 'x64' && x64Builds()),
  ...(process.arch === 'arm64' && { neon }),
});

try {
  await buildUnlessCurrent(folder, filesOf(SOURCE_FOLDER), compiler, () => {
    console.error('Compiling the native kernels');
    return compileAddons(compiler, builds(), folder);
  });
} catch (error) {
  const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
  console.error(code === 'ENOENT' ? `No C++ compiler: "${compiler}" was not found.` : message);
  console.error('The native kernels were not built, so graphgroup will be slow.');
  console.error(`Install g++ or clang++, then run: node "${fileURLToPath(import.meta.url)}"`);
  if (process.argv.includes('--required')) process.exitCode = 1;
}

// The programs and C++ builds that platform tests need.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { filesOf, SOURCE_FOLDER } from '../../scripts/compile.js';

const { resolve } = createRequire(import.meta.url);
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'graphgroup/builds');

/** Its path, if it is on the PATH. */
export function findProgram(name) {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/**
 * The folder that `build` has filled. It is kept outside the checkout, under a fingerprint of the
 * compiler, native/ and `inputs`, which are the other files that decide the result.
 */
export async function cachedBuild(name, compiler, inputs, build) {
  const hash = createHash('sha256').update(execFileSync(compiler, ['--version']));
  const common = [
    '../../scripts/compile.js',
    'node-addon-api/package.json',
    'node-api-headers/package.json',
  ].map((path) => resolve(path));
  for (const file of [...common, ...filesOf(SOURCE_FOLDER), ...inputs])
    hash.update(readFileSync(file));
  const folder = join(CACHE, `${name}-${process.arch}-${hash.digest('hex').slice(0, 16)}`);
  if (existsSync(folder)) return folder;

  mkdirSync(CACHE, { recursive: true });
  const unfinished = mkdtempSync(`${folder}.part-`);
  try {
    await build(unfinished);
    // Another checkout may have built the same meanwhile.
    if (!existsSync(folder)) renameSync(unfinished, folder);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
  return folder;
}

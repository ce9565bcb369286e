// A folder that appears whole or not at all.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inContext } from '../common/errors.js';
import { realPathOf } from './file-uses.js';
import { type Contents, replaceFile, syncFolder } from './files.js';

/** Fails if `writeFolder` would find something in its place. */
export function requireNewFolder(path: string): void {
  if (!existsSync(path)) return;
  if (!statSync(path).isDirectory()) throw new Error(`The output ${path} is a file, not a folder`);
  if (readdirSync(path).length > 0)
    throw new Error(`The folder ${path} is not empty. Give the output another name, or remove it`);
}

/** `files` are named by their paths within the folder. */
export async function writeFolder(path: string, files: Map<string, Contents>): Promise<void> {
  const folder = realPathOf(path);
  // A folder that is there may be a mount point or a shell's own, so it is filled and not replaced.
  const exists = existsSync(folder);
  const unfinished = `${exists ? join(folder, 'unfinished') : folder}.${process.pid}.tmp`;
  try {
    for (const [name, contents] of files) {
      await mkdir(dirname(join(unfinished, name)), { recursive: true });
      await replaceFile(join(unfinished, name), contents);
    }
    for (const name of exists ? readdirSync(unfinished) : [''])
      await rename(join(unfinished, name), join(folder, name));
    await syncFolder(dirname(unfinished));
  } catch (error) {
    throw inContext(`Cannot write the folder ${path}`, error);
  } finally {
    await rm(unfinished, { recursive: true, force: true }).catch(() => {});
  }
}

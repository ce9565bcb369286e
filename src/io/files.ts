import { statSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { inContext } from '../common/errors.js';

/** Fails unless `path` can be read as a file. `role` says what it was wanted for. */
export function requireFile(path: string, role: string): void {
  const status = statSync(path, { throwIfNoEntry: false });
  if (!status) throw new Error(`The ${role} ${path} does not exist`);
  if (status.isDirectory()) throw new Error(`The ${role} ${path} is a folder`);
}

/** Writes a file under another name and then renames it, so that no reader sees half of it. */
export async function replaceFile(
  path: string,
  contents: string | ((file: FileHandle) => Promise<void>),
): Promise<void> {
  const unfinished = `${path}.${process.pid}.tmp`;
  try {
    const file = await open(unfinished, 'w');
    try {
      await (typeof contents === 'string' ? file.writeFile(contents) : contents(file));
    } finally {
      await file.close();
    }
    await rename(unfinished, path);
  } catch (error) {
    await rm(unfinished, { force: true });
    throw inContext(`Cannot write ${path}`, error);
  }
}

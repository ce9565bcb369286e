import { accessSync, constants, statSync } from 'node:fs';
import { type FileHandle, mkdir, mkdtemp, open, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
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

/** Fails now if writing `path` would fail later for want of a place. */
export function requireWritable(path: string, role: string): void {
  try {
    if (!statSync(dirname(path)).isDirectory()) throw new Error(`${dirname(path)} is no folder`);
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw inContext(`Cannot save the ${role} as ${path}`, error);
  }
}

export function isSameFile(a: string, b: string): boolean {
  const [first, second] = [a, b].map((path) => statSync(path, { throwIfNoEntry: false }));
  return first?.isFile() === true && first.dev === second?.dev && first.ino === second.ino;
}

/** Gives `use` a new folder inside `parent`, or the system's, and removes it afterwards. */
export async function withTemporaryFolder<T>(
  parent: string,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  if (parent) await mkdir(parent, { recursive: true });
  const folder = await mkdtemp(join(parent || tmpdir(), 'graphgroup-'));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}
